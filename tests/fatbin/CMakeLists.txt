# Real fat binaries and programs from each compiler, in which the tests look for PTX. They lie in a
# folder beside the tests' other programs. The tests themselves are part of host_tests.

set(built "${CMAKE_CURRENT_BINARY_DIR}/built")
file(MAKE_DIRECTORY "${built}")
set(kernels "${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu")
set(outputs "")

# chunked_build(<file> <command>... [NEEDS <file>...])
function(chunked_build file)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" NEEDS)
  list(TRANSFORM arg_NEEDS PREPEND "${built}/" REGEX "^[a-z_]+\\.[a-z.1]+$")
  add_custom_command(OUTPUT "${built}/${file}" COMMAND ${arg_UNPARSED_ARGUMENTS} DEPENDS ${arg_NEEDS}
                     WORKING_DIRECTORY "${built}" VERBATIM COMMAND_EXPAND_LISTS)
  set(outputs ${outputs} "${built}/${file}" PARENT_SCOPE)
endfunction()

# Builds kernels.cu with this mark, and this name for its own kernel.
macro(chunked_build_kernels file mark own)
  chunked_build(${file} ${ARGN} -DMARK=${mark} -DOWN=${own} "${kernels}" -o ${file} NEEDS "${kernels}")
endmacro()

# Further arguments are the objects, and all that is linked with them.
macro(chunked_link file)
  set(inputs ${ARGN})
  list(FILTER inputs INCLUDE REGEX "^[a-z_]+\\.")
  chunked_build(${file} "${CMAKE_CXX_COMPILER}" ${ARGN} -o ${file} NEEDS ${inputs})
endmacro()

# Further arguments are the objects.
macro(chunked_device_link file compiler)
  chunked_build(${file} "${compiler}" -arch=sm_90 -Xcompiler=-fPIC -dlink ${ARGN} -o ${file} NEEDS ${ARGN})
endmacro()

set(nvcc "${CMAKE_CUDA_COMPILER}")
set(object -c -arch=sm_90 -Xcompiler=-fPIC)
set(real_only -fatbin -gencode=arch=compute_90,code=sm_90)

chunked_build_kernels(plain.fatbin 1001 own "${nvcc}" -fatbin -arch=sm_90 -fmad=false)
chunked_build_kernels(other.fatbin 1002 other "${nvcc}" -fatbin -arch=sm_90)
chunked_build_kernels(uncompressed.fatbin 1003 own "${nvcc}" -fatbin -arch=sm_90 -Xfatbin=-compress=false)
chunked_build_kernels(old_ptx.fatbin 1004 own "${nvcc}" ${real_only} -gencode=arch=compute_75,code=compute_75)
chunked_build_kernels(lineinfo.fatbin 1005 own "${nvcc}" ${real_only} -lineinfo -Xptxas=-fmad=false)
chunked_build_kernels(specific.fatbin 1006 own "${nvcc}" -fatbin -arch=sm_90a)
chunked_build_kernels(link_time.fatbin 1007 own "${nvcc}" -fatbin -rdc=true
                      -gencode=arch=compute_90,code=[lto_90,compute_90])

chunked_build_kernels(first.o 1001 first "${nvcc}" ${object} -DEVERY_KIND)
chunked_build_kernels(fixed.o 1002 fixed "${nvcc}" -c -arch=sm_90 -Xcompiler=-fno-pic -DFOREIGN=first)
chunked_build_kernels(left.o 1003 left "${nvcc}" ${object} -rdc=true -DEVERY_KIND -DDEVICE_RUNTIME)
chunked_build_kernels(right.o 1004 right "${nvcc}" ${object} -rdc=true -DEVERY_KIND)
chunked_build_kernels(apart.o 1005 apart "${nvcc}" ${object} -rdc=true)
chunked_device_link(both_linked.o "${nvcc}" left.o right.o)
chunked_device_link(apart_linked.o "${nvcc}" apart.o)
get_filename_component(libraries "${CUDA_cudart_static_LIBRARY}" DIRECTORY)
chunked_link(linked.so -shared left.o right.o apart.o both_linked.o apart_linked.o "-L${libraries}" -lcudadevrt)

if(CHUNKED_OLDEST_NVCC)
  set(oldest "${CHUNKED_OLDEST_NVCC}")
  get_filename_component(oldest_programs "${oldest}" DIRECTORY)
  chunked_build_kernels(oldest_lineinfo.fatbin 1008 own "${oldest}" ${real_only} -lineinfo)
  chunked_build_kernels(oldest_debug.fatbin 1009 own "${oldest}" ${real_only} -G)
  chunked_build_kernels(oldest.o 1006 oldest "${oldest}" ${object})
  chunked_build_kernels(oldest_left.o 1007 oldest_left "${oldest}" ${object} -rdc=true -DDEVICE_RUNTIME)
  chunked_device_link(oldest_linked.o "${oldest}" oldest_left.o)
  chunked_link(oldest.so -shared oldest.o oldest_left.o oldest_linked.o "-L${oldest_programs}/../lib"
               "-L${oldest_programs}/../lib64" -lcudadevrt)
endif()

if(CHUNKED_CUDA_CLANG)
  chunked_build_kernels(clang.o 1008 clang "${CHUNKED_CUDA_CLANG}" "--cuda-path=${CHUNKED_TOOLKIT_ROOT}"
                        --offload-arch=sm_90 --cuda-include-ptx=all -Wno-unknown-cuda-version -c -fPIC -DEVERY_KIND)
  chunked_link(clang.so -shared clang.o)
endif()

set(host -std=c++17 ${host_warnings} "-I${PROJECT_SOURCE_DIR}/include" ${cuda_includes})
set(here "${CMAKE_CURRENT_SOURCE_DIR}")
set(reader_headers ${library_headers})
list(FILTER reader_headers INCLUDE REGEX "/(cuda|fatbin|platform)/")
list(APPEND reader_headers "${here}/marks.hpp" "${here}/fake_cuda.hpp")

chunked_build(libcuda.so.1 "${CMAKE_CXX_COMPILER}" ${host} -shared -fPIC -Wl,-soname,libcuda.so.1
              "${here}/fake_cuda.cpp" -o libcuda.so.1 NEEDS "${here}/fake_cuda.cpp")
chunked_build(probe.o "${CMAKE_CXX_COMPILER}" ${host} -c -fPIC "${here}/probe.cpp"
              NEEDS "${here}/probe.cpp" ${reader_headers})
chunked_build(libfirst.a "${CMAKE_AR}" rcs libfirst.a first.o NEEDS first.o)
chunked_link(libfirst.so -shared -s -Wl,-soname,libfirst.so first.o)
set(probe probe.o libcuda.so.1 -ldl "-Wl,-rpath,${built}")
chunked_link(probe -pie -s -Wl,-u,first libfirst.a ${probe})
chunked_link(fixed_probe -no-pie fixed.o libfirst.so ${probe})

if(CHUNKED_MINGW)
  chunked_build(windows_probe.exe "${CHUNKED_MINGW}" ${host} -static "${here}/windows_probe.cpp" -o windows_probe.exe
                NEEDS "${here}/windows_probe.cpp" ${reader_headers} uncompressed.fatbin other.fatbin)
endif()

get_directory_property(libfuzzer DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/../programs" DEFINITION libfuzzer)
if(libfuzzer)
  chunked_build(fuzzer "${CHUNKED_CLANG}" ${host} -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all
                "${here}/fuzzer.cpp" -o fuzzer NEEDS "${here}/fuzzer.cpp" ${reader_headers})
endif()

add_custom_target(fat_binaries DEPENDS ${outputs})
add_dependencies(test_programs fat_binaries)
foreach(folder IN LISTS config_folders)
  file(MAKE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/../programs/${folder}")
  file(CREATE_LINK "${built}" "${CMAKE_CURRENT_BINARY_DIR}/../programs/${folder}/fatbin" SYMBOLIC)
endforeach()
