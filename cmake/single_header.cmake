# cmake [-DOUTPUT=<file>] -P cmake/single_header.cmake: writes the library as one file, by default
# build/chunked.cuh.

cmake_minimum_required(VERSION 3.25)
cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH source_dir)
if(NOT OUTPUT)
  set(OUTPUT "${source_dir}/build/chunked.cuh")
endif()

# Sets `text` to that of a header, and `includes` to the library's headers that it includes. The
# engine, which is included under a condition, is left out.
function(read_header header)
  file(READ "${source_dir}/include/${header}" text)
  string(REPLACE "#pragma once\n" "" text "${text}")
  string(REGEX REPLACE "#ifdef CHUNKED_DETAIL_INCLUDES_ENGINE\n#include [^\n]+\n#endif\n" "" text
         "${text}")
  string(REGEX MATCHALL "\n#include <chunked/[^>]+>" includes "${text}")
  list(TRANSFORM includes REPLACE ".*<(.+)>" "\\1")
  return(PROPAGATE text includes)
endfunction()

# The headers that one includes, directly or not.
function(list_included header result)
  set(found "")
  set(waiting ${header})
  while(waiting)
    list(POP_FRONT waiting next)
    if(NOT next IN_LIST found)
      list(APPEND found ${next})
      read_header(${next})
      list(APPEND waiting ${includes})
    endif()
  endwhile()
  set(${result} ${found} PARENT_SCOPE)
endfunction()

# The text of a header, with those of the library's in place of their first #include.
function(expand header result)
  set(${result} "" PARENT_SCOPE)
  get_property(is_done GLOBAL PROPERTY "done ${header}")
  if(is_done)
    return()
  endif()
  set_property(GLOBAL PROPERTY "done ${header}" TRUE)

  read_header(${header})
  foreach(included IN LISTS includes)
    expand(${included} inner)
    string(REPLACE "\n#include <${included}>" "${inner}" text "${text}")
  endforeach()
  set(${result} "\n${text}" PARENT_SCOPE)
endfunction()

expand(chunked/chunked.hpp host_part)
# What both the host's engine and the device code use cannot stand inside either.
list_included(chunked/detail/engine/host_functions.hpp in_host_engine)
list_included(chunked/chunked.cuh in_device_code)
foreach(header IN LISTS in_device_code)
  if(header IN_LIST in_host_engine)
    expand(${header} text)
    string(APPEND host_part "${text}")
  endif()
endforeach()
expand(chunked/detail/engine/host_functions.hpp host_engine)
file(STRINGS "${source_dir}/include/chunked/chunked.cuh" lines REGEX "^#include")
set(device_part "")
foreach(line IN LISTS lines)
  set(text "${line}\n")
  if(line MATCHES "chunked/[^>]+")
    expand(${CMAKE_MATCH_0} text)
  endif()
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
