# The target each_header_alone, which compiles every header as the only include of a source file.
#
# Nearly all of that is parsing the same includes again. Clang can avoid it: a header is precompiled
# on top of the largest one that it includes itself, so it still sees only what it asks for, and its
# templates are still instantiated before any later header is read. The includes are looked at when
# CMake configures, so one that has been removed since may go unmissed until the next time.

# The group `compilers` has chunked.cuh, which only a CUDA compiler takes, and the target
# chunked_engine has engine.hpp.
set(headers "")
foreach(header IN LISTS library_headers)
  cmake_path(RELATIVE_PATH header BASE_DIRECTORY "${PROJECT_SOURCE_DIR}/include")
  if(header MATCHES "^chunked/(chunked.cuh|engine.hpp)$" OR (header MATCHES "mpi" AND NOT MPI_CXX_FOUND))
    continue()
  endif()
  file(CONFIGURE OUTPUT "${header}.cpp" CONTENT "#include <${header}>\n")
  list(APPEND headers ${header})
endforeach()

if(NOT CHUNKED_CUDA_CLANG)
  list(TRANSFORM headers REPLACE ".+" "${CMAKE_CURRENT_BINARY_DIR}/\\0.cpp" OUTPUT_VARIABLE sources)
  add_library(each_header_alone OBJECT ${sources})
  target_link_libraries(each_header_alone PRIVATE chunked::chunked $<TARGET_NAME_IF_EXISTS:MPI::MPI_CXX>)
  target_compile_options(each_header_alone PRIVATE -O0 "${builtins}")
  return()
endif()

# Sets the global properties "<header> brings", to the header and all that it includes before its
# first line of code or #if, and "<header> base", to the one of the library's that brings most.
function(chunked_read_includes header)
  get_property(is_read GLOBAL PROPERTY "${header} brings" SET)
  if(is_read)
    return()
  endif()
  set_property(GLOBAL PROPERTY "${header} brings" ${header})
  file(READ "${PROJECT_SOURCE_DIR}/include/${header}" text)
  string(REGEX REPLACE "//[^\n]*" "" text "${text}")
  string(REGEX MATCH "^#pragma once(\n|#include <[^>]+>)*" text "${text}")
  string(REGEX MATCHALL "<[^>]+>" includes "${text}")
  list(TRANSFORM includes REPLACE "[<>]" "")
  set(all ${header} ${includes})
  set(most 0)
  list(FILTER includes INCLUDE REGEX "^chunked/")
  foreach(included IN LISTS includes)
    chunked_read_includes(${included})
    get_property(brought GLOBAL PROPERTY "${included} brings")
    list(APPEND all ${brought})
    list(LENGTH brought count)
    if(count GREATER most)
      set(most ${count})
      set_property(GLOBAL PROPERTY "${header} base" ${included})
    endif()
  endforeach()
  list(REMOVE_DUPLICATES all)
  set_property(GLOBAL PROPERTY "${header} brings" ${all})
endfunction()

list(TRANSFORM MPI_CXX_INCLUDE_DIRS PREPEND -isystem OUTPUT_VARIABLE mpi_includes)
list(TRANSFORM MPI_CXX_COMPILE_DEFINITIONS PREPEND -D OUTPUT_VARIABLE mpi_definitions)
set(precompile "${CHUNKED_CUDA_CLANG}" -std=c++17 -xc++-header -fpch-instantiate-templates
               ${host_warnings} -Wpedantic "-I${PROJECT_SOURCE_DIR}/include" ${cuda_includes}
               ${mpi_includes} ${mpi_definitions})

set(outputs "")
foreach(header IN LISTS headers)
  chunked_read_includes(${header})
  get_property(base GLOBAL PROPERTY "${header} base")
  set(stem "${CMAKE_CURRENT_BINARY_DIR}/${header}")
  if(base)
    set(before "${CMAKE_CURRENT_BINARY_DIR}/${base}.pch")
    set(start -include-pch "${before}")
  else()
    set(before "")
    set(start "${builtins}")
  endif()
  add_custom_command(
    OUTPUT "${stem}.pch" DEPENDS "${stem}.cpp" ${before} DEPFILE "${stem}.d" VERBATIM
    COMMAND ${precompile} ${start} -MD -MF "${stem}.d" "${stem}.cpp" -o "${stem}.pch")
  list(APPEND outputs "${stem}.pch")
endforeach()
add_custom_target(each_header_alone ALL DEPENDS ${outputs})
