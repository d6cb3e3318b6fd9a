# cmake -DROOT=<repository> -P check_messages.cmake
#
# Fails if docs/errors.md quotes a message that is not in include/. A quotation is a heading, or a
# table's first cell, that starts with code. In it, … stands for any text.
cmake_minimum_required(VERSION 3.25)
include("${CMAKE_CURRENT_LIST_DIR}/markdown.cmake")

file(GLOB_RECURSE headers "${ROOT}/include/*")
set(library "")
foreach(header IN LISTS headers)
  file(READ "${header}" text)
  string(REGEX REPLACE "//[^\n]*" "" text "${text}")
  # The compiler joins adjacent string literals.
  string(REGEX REPLACE "\"[ \n]+\"" "" text "${text}")
  string(APPEND library "${text}")
endforeach()

chunked_split_page("${ROOT}/docs/errors.md")
# These would upset a list.
string(REGEX REPLACE "[][;]" "?" prose "${prose}")
string(REGEX REPLACE "[][;]" "?" library "${library}")

string(REGEX MATCHALL "\n(#+|[|]) `[^`\n]+`" quotations "${prose}")
if(NOT quotations)
  message(FATAL_ERROR "docs/errors.md quotes no message in the form that this script knows.")
endif()
foreach(quotation IN LISTS quotations)
  string(REGEX MATCH "`(.*)`" quotation "${quotation}")
  string(REPLACE "…" ";" fragments "${CMAKE_MATCH_1}")
  foreach(fragment IN LISTS fragments)
    string(STRIP "${fragment}" fragment)
    string(FIND "${library}" "${fragment}" found)
    if(found EQUAL -1)
      message(SEND_ERROR "docs/errors.md quotes ${quotation}, but include/ has no \"${fragment}\".")
    endif()
  endforeach()
endforeach()
