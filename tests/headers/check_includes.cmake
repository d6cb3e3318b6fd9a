# Fails if a header includes one of a later layer, or a standard header that is not listed.
# Also if it calls CUDA from outside detail/cuda/, or from code that the loader may merge between
# shared libraries.
# The layers are the rows of the table in docs/contributing.md.

cmake_minimum_required(VERSION 3.25)

file(READ "${ROOT}/docs/contributing.md" page)
string(REGEX MATCHALL "\n\\| `[a-z]+/`" layers "${page}")
list(TRANSFORM layers REPLACE "[^a-z]" "")
file(STRINGS "${ROOT}/include/chunked/detail/system_headers.hpp" listed REGEX "^#include <[a-z_]+>")

# The headers outside those folders may be included by all.
function(find_layer path result)
  set(${result} -1 PARENT_SCOPE)
  if(path MATCHES "chunked/detail/([a-z_]+)/")
    list(FIND layers ${CMAKE_MATCH_1} layer)
    if(layer EQUAL -1)
      message(SEND_ERROR "docs/contributing.md has no layer for ${path}.")
    endif()
    set(${result} ${layer} PARENT_SCOPE)
  endif()
endfunction()

file(GLOB_RECURSE headers RELATIVE "${ROOT}/include" "${ROOT}/include/*")
set(unused "${listed}")
foreach(header IN LISTS headers)
  file(READ "${ROOT}/include/${header}" text)
  string(REGEX REPLACE "//[^\n]*|\"[^\"\n]*\"" "" code "${text}")
  if(code MATCHES "cu(da)?[A-Z][A-Za-z]*\\(|[^_]driver\\(\\)")
    if(NOT header MATCHES "^chunked/detail/cuda/")
      message(SEND_ERROR "${header} calls CUDA. Only detail/cuda/ may, behind cuda_api.")
    elseif(NOT code MATCHES "BEGIN_MODULE_LOCAL")
      message(SEND_ERROR "${header} calls CUDA, so it has to be module-local. See detail/config.hpp.")
    endif()
  endif()

  find_layer("${header}" own)
  file(STRINGS "${ROOT}/include/${header}" lines REGEX "^#include")
  foreach(line IN LISTS lines)
    find_layer("${line}" other)
    if(header MATCHES "/detail/" AND other GREATER own)
      message(SEND_ERROR "${header} reaches into a later layer: ${line}")
    elseif(line MATCHES "<[a-z_]+>" AND NOT line IN_LIST listed AND NOT header MATCHES "chunked.cuh")
      message(SEND_ERROR "${header} needs a header that system_headers.hpp lacks: ${line}")
    endif()
    if(NOT header MATCHES "system_headers")
      list(REMOVE_ITEM unused "${line}")
    endif()
  endforeach()
endforeach()
if(unused)
  message(SEND_ERROR "system_headers.hpp lists what no header includes: ${unused}")
endif()
