# cmake [-DOUTPUT=<file>] -P cmake/single_header.cmake: writes the library as one file, by default
# build/chunked.cuh.

cmake_minimum_required(VERSION 3.25)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH source_dir)
if(NOT OUTPUT)
  set(OUTPUT "${source_dir}/build/chunked.cuh")
endif()

# The text of a header, with those of the library's in place of their first #include. The engine,
# which is included under a condition, is left out.
function(expand header result)
  set(${result} "" PARENT_SCOPE)
  get_property(is_done GLOBAL PROPERTY "done ${header}")
  if(is_done)
    return()
  endif()
  set_property(GLOBAL PROPERTY "done ${header}" TRUE)

  file(READ "${source_dir}/include/${header}" text)
  string(REPLACE "#pragma once\n" "" text "${text}")
  string(REGEX REPLACE "#ifdef CHUNKED_DETAIL_INCLUDES_ENGINE\n#include [^\n]+\n#endif\n" "" text
         "${text}")
  string(REGEX MATCHALL "\n#include <chunked/[^>]+>" lines "${text}")
  foreach(line IN LISTS lines)
    string(REGEX MATCH "chunked/[^>]+" included "${line}")
    expand("${included}" inner)
    string(REPLACE "${line}" "${inner}" text "${text}")
  endforeach()
  set(${result} "\n${text}" PARENT_SCOPE)
endfunction()

expand(chunked/chunked.hpp host_part)
# The host's engine and the device code both use these, so they cannot stand inside either.
foreach(header entry/kernel_call.hpp device/item_bands.hpp)
  expand(chunked/detail/${header} text)
  string(APPEND host_part "${text}")
endforeach()
expand(chunked/detail/engine/host_functions.hpp host_engine)
file(STRINGS "${source_dir}/include/chunked/chunked.cuh" lines REGEX "^#include")
set(device_part "")
foreach(line IN LISTS lines)
  string(REGEX MATCH "chunked/[^>]+" header "${line}")
  expand("${header}" text)
  string(APPEND device_part "${text}")
endforeach()

expand(chunked/detail/engine/kernel_functions.hpp kernel_engine)

string(REGEX REPLACE "\n\n\n+" "\n\n" text "\
// The chunked library in one file, written by cmake/single_header.cmake. To change it, edit the
// headers under include/ and write it again.

#pragma once
${host_part}
#ifdef CHUNKED_DETAIL_INCLUDES_ENGINE
${host_engine}
#endif  // CHUNKED_DETAIL_INCLUDES_ENGINE

#ifdef __CUDACC__
${device_part}
#ifdef CHUNKED_DETAIL_INCLUDES_ENGINE
${kernel_engine}
#endif  // CHUNKED_DETAIL_INCLUDES_ENGINE
#endif  // __CUDACC__
")
file(WRITE "${OUTPUT}" "${text}")
message(STATUS "Wrote ${OUTPUT}")
