# The library under each compiler, standard and architecture that it supports.

function(chunked_test_program program name)
  add_test(NAME "compilers/${name}" COMMAND "${CMAKE_CURRENT_BINARY_DIR}/${config_folder}${program}")
  # A GPU that the program was not built for has nothing to say about it.
  set_tests_properties("compilers/${name}" PROPERTIES TIMEOUT 120 RESOURCE_LOCK gpu
                       SKIP_REGULAR_EXPRESSION "cudaErrorNoKernelImageForDevice|PtxVersion")
endfunction()

# Its oldest architecture from sm_50 up as C++17, and its newest as C++20 at the given level.
function(chunked_test_nvcc label nvcc level)
  execute_process(COMMAND "${nvcc}" --list-gpu-code OUTPUT_VARIABLE codes)
  string(REGEX MATCHALL "sm_([5-9][0-9]|[0-9][0-9][0-9])" codes "${codes}")
  list(SORT codes COMPARE NATURAL)
  list(GET codes 0 -1 ends)
  set(standards 17 20)
  set(levels -O0 ${level})
  foreach(code standard host_level IN ZIP_LISTS ends standards levels)
    chunked_add_foreign_program(${label}_${code} SOURCES every_feature.cu
      COMPILER "${nvcc}" -std=c++${standard} -arch=${code} ${host_level} ${nvcc_warnings})
    chunked_test_program(${label}_${code} "${label} builds every feature as C++${standard} for ${code}")
  endforeach()
endfunction()

# Some warnings come only from the optimiser, which is too slow to run for each.
chunked_test_nvcc(nvcc "${CMAKE_CUDA_COMPILER}" -O3)
if(CHUNKED_OLDEST_NVCC)
  chunked_test_nvcc(oldest_nvcc "${CHUNKED_OLDEST_NVCC}" -O0)
else()
  chunked_add_skipped_test("compilers/oldest_nvcc builds every feature" CHUNKED_OLDEST_NVCC)
endif()

# Earlier ones do not know the headers of CUDA 13.
find_program(CHUNKED_CUDA_CLANG clang++-22)
if(CHUNKED_CUDA_CLANG)
  get_target_property(runtime CUDA::cudart_static IMPORTED_LOCATION)
  foreach(standard 17 20)
    chunked_add_foreign_program(clang_${standard} SOURCES every_feature.cu
      COMPILER "${CHUNKED_CUDA_CLANG}" -std=c++${standard} "--cuda-path=${CHUNKED_TOOLKIT_ROOT}"
               --offload-arch=sm_75 --cuda-include-ptx=all -Wno-unknown-cuda-version
               -Xarch_device -O2 ${host_warnings}
      LINK "${runtime}" -pthread -ldl -lrt)
    chunked_test_program(clang_${standard} "clang builds every feature as C++${standard}")
  endforeach()
else()
  chunked_add_skipped_test("compilers/clang builds every feature" clang++-22)
endif()

# Without inlining, all source files share the linker's one copy of each function.
string(REGEX REPLACE "-O[1-3]" -O0 CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")
add_library(per_thread_part OBJECT part.cu)
target_compile_options(per_thread_part PRIVATE -G
                       $<IF:$<CUDA_COMPILER_ID:NVIDIA>,--default-stream=per-thread,-fgpu-default-stream=per-thread>)
add_library(parts SHARED part.cu $<TARGET_OBJECTS:per_thread_part>)
foreach(target parts per_thread_part)
  target_include_directories(${target} PRIVATE ..)
  target_link_libraries(${target} PRIVATE ${chunked_library})
  set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON)
endforeach()

set(name "compilers/a shared library exports nothing that reaches its CUDA runtime")
add_test(NAME "${name}" COMMAND "${CMAKE_NM}" -DC --defined-only $<TARGET_FILE:parts>)
set_tests_properties("${name}" PROPERTIES PASS_REGULAR_EXPRESSION legacy_part FAIL_REGULAR_EXPRESSION
  "${module_local_names}")
