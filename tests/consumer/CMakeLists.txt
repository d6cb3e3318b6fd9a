# Each way to get the library, tried by the outside project in project/.

set(tools --no-warn-unused-cli "-G${CMAKE_GENERATOR}" "-DCMAKE_MAKE_PROGRAM=${CMAKE_MAKE_PROGRAM}"
          "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}" "-DCMAKE_CUDA_COMPILER=${CMAKE_CUDA_COMPILER}"
          "-DCUDAToolkit_ROOT=${CUDAToolkit_BIN_DIR}/..")

function(chunked_test_way way name)
  add_test(NAME "consumer/${name}"
           COMMAND "${CMAKE_COMMAND}" -DWAY=${way} "-DSOURCE=${PROJECT_SOURCE_DIR}"
                   "-DWORK=${CMAKE_CURRENT_BINARY_DIR}/${way}" "-DTOOLS=${tools}"
                   "-DNVCC=${CMAKE_CUDA_COMPILER}" "-DCXX=${CMAKE_CXX_COMPILER}"
                   "-DCUDA_INCLUDES=${CUDAToolkit_INCLUDE_DIRS}" "-DNM=${CMAKE_NM}"
                   "-DMODULE_LOCAL_NAMES=${module_local_names}"
                   -P "${CMAKE_CURRENT_SOURCE_DIR}/get_library.cmake")
  # They start early, so that none finishes alone.
  set_tests_properties("consumer/${name}" PROPERTIES COST 10 TIMEOUT 600)
  # Their jobs would disturb the timing of others.
  if(CMAKE_CUDA_ARCHITECTURES_NATIVE MATCHES "^[0-9]")
    set_tests_properties("consumer/${name}" PROPERTIES RESOURCE_LOCK gpu)
  endif()
endfunction()

chunked_test_way(install "find_package checks the version and works after the prefix has moved")
chunked_test_way(archive "a CPack archive works where it is unpacked, with a compiled engine in a shared library")
chunked_test_way(subdirectory_cxx "add_subdirectory gives a C++ project only the library")
chunked_test_way(subdirectory_cuda "add_subdirectory gives a CUDA project only the library")
chunked_test_way(single_file "the single file works alone in a project without CMake")
chunked_test_way(one_line "one line compiles the engine in a project without CMake")

find_package(Git QUIET)
if(Git_FOUND)
  chunked_test_way(fetch "FetchContent gives a project only the library")
else()
  chunked_add_skipped_test("consumer/FetchContent gives a project only the library" git)
endif()
