# What the headers need, and what they bring into a user's source file.

set(here "${CMAKE_CURRENT_SOURCE_DIR}")
set(builtins "-include${here}/kernel_builtins.hpp")

include(each_header_alone.cmake)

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
chunked_test_headers("a program may declare the CUDA driver's interface itself"
                     "${CMAKE_CXX_COMPILER}" ${parse} "${builtins}" "${here}/own_driver.cpp")
chunked_test_headers("a program may use everyday names, also after using namespace std"
                     "${CMAKE_CXX_COMPILER}" ${parse} -Wno-shadow "${builtins}" "${here}/everyday_names.cpp")

# Further arguments are flags.
function(chunked_test_narrow name header unwanted)
  set(command "${CMAKE_CXX_COMPILER}" -std=c++17 -M "-I${PROJECT_SOURCE_DIR}/include" ${cuda_includes}
              ${ARGN} -xc++ -include chunked/${header} /dev/null)
  add_test(NAME "headers/${name}" COMMAND "${CMAKE_COMMAND}" "-DCOMMAND=${command}"
                                          "-DUNWANTED=${unwanted}" -P "${here}/check_narrow.cmake")
endfunction()

set(engine "chunked/detail/(engine|run|job|control|cuda|checkpoint|sharing)/[a-z_]+")
chunked_test_narrow("slice.cuh brings nothing of the host's side" slice.cuh
                    "${engine}|chunked/detail/entry|/string[ ]")
chunked_test_narrow("in compiled mode launch.cuh brings no engine and no large header" launch.cuh
                    "${engine}|/(filesystem|functional|memory|vector)[ ]" -DCHUNKED_COMPILED)
chunked_test_narrow("in compiled mode chunked.hpp brings no engine" chunked.hpp "${engine}"
                    -DCHUNKED_COMPILED)
chunked_test_narrow("the device pass sees no engine" chunked.hpp "${engine}" -D__CUDA_ARCH__=900
                    -include chunked/launch.cuh -include chunked/for_each.cuh)

foreach(header chunked.hpp launch.cuh)
  set(command "${CMAKE_CXX_COMPILER}" -std=c++17 -M "-I${PROJECT_SOURCE_DIR}/include" ${cuda_includes}
              -xc++ -include chunked/${header} /dev/null)
  add_test(NAME "headers/${header} gives both passes the same headers of others"
           COMMAND "${CMAKE_COMMAND}" "-DCOMMAND=${command}" -P "${here}/check_passes.cmake")
endforeach()

foreach(order before after)
  set(name "under MinGW they may come ${order} windows.h")
  if(CHUNKED_MINGW)
    chunked_test_headers("${name}" "${CHUNKED_MINGW}" ${parse} "${here}/${order}_windows.cpp")
  else()
    chunked_add_skipped_test("headers/${name}" MinGW)
  endif()
endforeach()

set(name "under MinGW a program may use everyday names, and those of Windows' functions")
if(CHUNKED_MINGW)
  chunked_test_headers("${name}" "${CHUNKED_MINGW}" ${parse} -Wno-shadow "${here}/everyday_names.cpp")
else()
  chunked_add_skipped_test("headers/${name}" MinGW)
endif()

function(chunked_test_refusal what header message)
  chunked_test_headers("${what} is refused with the reason" "${CMAKE_CXX_COMPILER}" ${parse} ${ARGN}
                       -Wfatal-errors -xc++ -include chunked/${header} /dev/null)
  set_tests_properties("headers/${what} is refused with the reason"
                       PROPERTIES PASS_REGULAR_EXPRESSION "${message}")
endfunction()

chunked_test_refusal("C++14" chunked.hpp "needs C\\+\\+17" -std=c++14)
chunked_test_refusal("a build without exceptions" chunked.hpp "errors as exceptions" -fno-exceptions)
chunked_test_refusal("the engine after a header-only include" engine.hpp "Define CHUNKED_COMPILED"
                     -include chunked/slice.cuh)
chunked_test_refusal("device code in plain C++" chunked.cuh "needs a CUDA compiler")
