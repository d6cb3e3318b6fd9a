# What the headers need, and what they bring into a user's source file.

set(here "${CMAKE_CURRENT_SOURCE_DIR}")
set(builtins "-include${here}/kernel_builtins.hpp")

# The group `compilers` has chunked.cuh, which only a CUDA compiler takes.
add_library(each_header_alone OBJECT)
foreach(header IN LISTS library_headers)
  cmake_path(RELATIVE_PATH header BASE_DIRECTORY "${PROJECT_SOURCE_DIR}/include")
  if(header STREQUAL "chunked/chunked.cuh" OR (header MATCHES "mpi" AND NOT MPI_CXX_FOUND))
    continue()
  endif()
  file(CONFIGURE OUTPUT "${header}.cpp" CONTENT "#include <${header}>\n")
  target_sources(each_header_alone PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/${header}.cpp")
endforeach()
target_link_libraries(each_header_alone PRIVATE chunked::chunked $<TARGET_NAME_IF_EXISTS:MPI::MPI_CXX>)
target_compile_options(each_header_alone PRIVATE -O0 "${builtins}")

function(chunked_test_headers name)
  add_test(NAME "headers/${name}" COMMAND ${ARGN})
  set_tests_properties("headers/${name}" PROPERTIES TIMEOUT 120)
endfunction()

set(parse -std=c++17 -fsyntax-only "-I${PROJECT_SOURCE_DIR}/include" ${cuda_includes} ${host_warnings})

chunked_test_headers("they keep to their layers and to the listed system headers"
                     "${CMAKE_COMMAND}" "-DROOT=${PROJECT_SOURCE_DIR}" -P "${here}/check_includes.cmake")
chunked_test_headers("they survive the macros of Windows and Qt and X11 without RTTI"
                     "${CMAKE_CXX_COMPILER}" ${parse} -fno-rtti "${builtins}"
                     "${here}/after_macros.cpp")
chunked_test_headers("their functions do not compete with a user's of the same name"
                     "${CMAKE_CXX_COMPILER}" ${parse} "${builtins}" "${here}/name_lookup.cpp")
foreach(order before after)
  set(name "under MinGW they may come ${order} windows.h")
  if(CHUNKED_MINGW)
    chunked_test_headers("${name}" "${CHUNKED_MINGW}" ${parse} "${here}/${order}_windows.cpp")
  else()
    chunked_add_skipped_test("headers/${name}" MinGW)
  endif()
endforeach()

function(chunked_test_refusal what header message)
  chunked_test_headers("${what} is refused with the reason" "${CMAKE_CXX_COMPILER}" ${parse} ${ARGN}
                       -Wfatal-errors -xc++ -include chunked/${header} /dev/null)
  set_tests_properties("headers/${what} is refused with the reason"
                       PROPERTIES PASS_REGULAR_EXPRESSION "${message}")
endfunction()

chunked_test_refusal("C++14" chunked.hpp "needs C\\+\\+17" -std=c++14)
chunked_test_refusal("a build without exceptions" chunked.hpp "errors as exceptions" -fno-exceptions)
chunked_test_refusal("device code in plain C++" chunked.cuh "needs a CUDA compiler")
