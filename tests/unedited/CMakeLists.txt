# Ordinary kernels, which know nothing of the library, as jobs on the GPU.

# Their host code is only launch stubs, but the shapes need their device code optimised.
string(REGEX REPLACE "-O[1-3]|--Ofast-compile=[a-z]+" "" CMAKE_CUDA_FLAGS_RELEASE
       "${CMAKE_CUDA_FLAGS_RELEASE}")

# One shape is recursive.
add_compile_options("$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xptxas=--suppress-stack-size-warning>")

# Replaces the ending of each of a target's architectures with -real or -virtual.
function(chunked_keep_only ending target)
  chunked_embed_ptx(${target})
  get_target_property(architectures ${target} CUDA_ARCHITECTURES)
  list(TRANSFORM architectures REPLACE "^([0-9]+[a-z]?).*" "\\1${ending}")
  list(REMOVE_DUPLICATES architectures)
  set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES "${architectures}")
endfunction()

# The benchmark links it too.
add_library(unedited_shapes OBJECT shapes.cu)
chunked_embed_ptx(unedited_shapes)

add_library(unedited_pointers OBJECT pointer_kernels.cu)
chunked_embed_ptx(unedited_pointers)

add_library(search_kernel OBJECT search_kernel.cu)
target_include_directories(search_kernel PRIVATE "${PROJECT_SOURCE_DIR}/examples")
chunked_embed_ptx(search_kernel)

add_library(unedited_shape_tests OBJECT shapes_gpu_test.cpp)
target_include_directories(unedited_shape_tests PRIVATE "${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(unedited_shape_tests PUBLIC test_support ${chunked_library})
target_compile_options(unedited_shape_tests PRIVATE -O0)

add_library(unedited_twin OBJECT second_twin.cu)
chunked_embed_ptx(unedited_twin)
set_target_properties(unedited_twin PROPERTIES POSITION_INDEPENDENT_CODE ON
                      CUDA_VISIBILITY_PRESET hidden)

add_library(unedited_library SHARED library_job.cpp)
target_link_libraries(unedited_library PRIVATE unedited_twin ${chunked_library} CUDA::cudart_static)

add_library(unedited_without_ptx OBJECT without_ptx.cu)
chunked_keep_only(-real unedited_without_ptx)

add_library(unedited_device_launch STATIC device_launch.cu)
chunked_embed_ptx(unedited_device_launch)
set_target_properties(unedited_device_launch PROPERTIES CUDA_SEPARABLE_COMPILATION ON
                      CUDA_RESOLVE_DEVICE_SYMBOLS ON)

chunked_add_tests(gpu_unedited SOURCES special_kernels.cu PROPERTIES RESOURCE_LOCK gpu)
chunked_join_sources(gpu_unedited_tests jobs_gpu_test.cpp kernels_gpu_test.cpp
                     ptx_kernel_gpu_test.cpp restarts_gpu_test.cpp yields_gpu_test.cpp
                     ../queue/captures_gpu_test.cpp ../queue/streams_gpu_test.cpp OPTIONS -O0)
chunked_embed_ptx(gpu_unedited_tests)
target_link_libraries(gpu_unedited_tests PRIVATE
  unedited_shapes unedited_shape_tests unedited_twin unedited_library unedited_without_ptx
  unedited_device_launch kernel_generator)
add_dependencies(gpu_unedited_tests unedited_victim)
# Each of these leaves its process unable to use the GPU.
foreach(ending exit stray)
  set(name "gpu_unedited/a queued job ends in: ${ending}")
  add_test(NAME "${name}" COMMAND gpu_unedited_tests "[${ending}]")
  set_tests_properties("${name}" PROPERTIES LABELS gpu_unedited ${skip_rule} TIMEOUT 60
                       RESOURCE_LOCK gpu)
endforeach()

# The program gpu_unedited_<build>_tests, which runs the shapes of another build at their quick
# sizes. It is one test, so that the driver compiles the module only once.
function(chunked_test_shapes build description)
  set(program gpu_unedited_${build}_tests)
  add_executable(${program} ${ARGN} $<TARGET_OBJECTS:unedited_shape_tests>)
  target_link_libraries(${program} PRIVATE unedited_shape_tests)
  target_compile_definitions(${program} PRIVATE CHUNKED_TEST_WITHOUT_LIBRARIES)
  set(name "gpu_unedited/the shapes have one launch's bits when built ${description}")
  add_test(NAME "${name}" COMMAND ${program} -c quick)
  set_tests_properties("${name}" PROPERTIES LABELS gpu_unedited TIMEOUT 600 RESOURCE_LOCK gpu
                       SKIP_REGULAR_EXPRESSION "no CUDA device")
endfunction()

chunked_test_shapes(debug "with -G" shapes.cu)
target_compile_options(gpu_unedited_debug_tests PRIVATE -G)
chunked_keep_only(-virtual gpu_unedited_debug_tests)

chunked_test_shapes(rdc "with -rdc=true" shapes.cu second_file.cu)
set_target_properties(gpu_unedited_rdc_tests PROPERTIES CUDA_SEPARABLE_COMPILATION ON)
chunked_embed_ptx(gpu_unedited_rdc_tests)
target_link_options(gpu_unedited_rdc_tests PRIVATE
  "$<DEVICE_LINK:$<$<CUDA_COMPILER_ID:NVIDIA>:-Xnvlink=--suppress-stack-size-warning>>")

# A program can launch a shared library's kernels if the two share the CUDA runtime.
add_library(unedited_fast_shapes SHARED shapes.cu)
target_compile_definitions(unedited_fast_shapes PRIVATE CHUNKED_TEST_WITHOUT_LIBRARIES)
target_compile_options(unedited_fast_shapes PRIVATE
                       "$<$<CUDA_COMPILER_ID:NVIDIA>:-use_fast_math;-lineinfo>")
target_link_options(unedited_fast_shapes PRIVATE -s)
chunked_keep_only(-virtual unedited_fast_shapes)
chunked_test_shapes(fast_math "with -use_fast_math -lineinfo, in a stripped shared library")
target_link_libraries(gpu_unedited_fast_math_tests PRIVATE unedited_fast_shapes CUDA::cudart)
set_target_properties(unedited_fast_shapes gpu_unedited_fast_math_tests PROPERTIES
                      CUDA_RUNTIME_LIBRARY Shared)

# The same for an object file that another compiler makes. Further arguments are its command.
function(chunked_test_foreign_shapes build description)
  file(GLOB parts CONFIGURE_DEPENDS shapes/*.cuh)
  set(object "${CMAKE_CURRENT_BINARY_DIR}/shapes_by_${build}.o")
  add_custom_command(
    OUTPUT "${object}" DEPENDS shapes.cu shape_kernels.hpp ${parts} VERBATIM
    COMMAND ${ARGN} -std=c++17 -DCHUNKED_TEST_WITHOUT_LIBRARIES
            -c "${CMAKE_CURRENT_SOURCE_DIR}/shapes.cu" -o "${object}")
  chunked_test_shapes(${build} "${description}" "${object}")
  target_link_libraries(gpu_unedited_${build}_tests PRIVATE CUDA::cudart_static)
endfunction()

if(CHUNKED_CUDA_CLANG)
  chunked_test_foreign_shapes(clang "by clang" "${CHUNKED_CUDA_CLANG}" -fPIC
    "--cuda-path=${CHUNKED_TOOLKIT_ROOT}" --offload-arch=sm_75 --cuda-include-ptx=all
    "-isystem${CHUNKED_TOOLKIT_ROOT}/include/cccl" -Wno-unknown-cuda-version
    -Xarch_device -O2 ${host_warnings})
endif()
if(CHUNKED_OLDEST_NVCC)
  # With -Wconversion, its own headers draw warnings.
  chunked_test_foreign_shapes(oldest_nvcc "by the oldest nvcc" "${CHUNKED_OLDEST_NVCC}"
                              -arch=compute_52 -Wno-deprecated-gpu-targets)
endif()
