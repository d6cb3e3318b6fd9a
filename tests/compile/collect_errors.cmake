# Compiles <SOURCE>.cu once with all of its mistakes, because the headers take nearly all of the
# time. Writes the errors of mistake N to <SOURCE>_errors/N.txt, and fails on any other error.
#
# The compiler reports an error in a template once for each instantiation. So two mistakes must not
# fail in the same one: give each its own lambda, kernel or argument types.

cmake_minimum_required(VERSION 3.25)

set(folder ${SOURCE}_errors)
file(REMOVE_RECURSE ${folder})

# Splits a text into a list of lines, with stand-ins for the characters that a list cannot hold.
function(split_lines variable text)
  string(REPLACE "\\" "<backslash>" text "${text}")
  string(REPLACE ";" "<semicolon>" text "${text}")
  string(REPLACE "[" "<open>" text "${text}")
  string(REPLACE "]" "<close>" text "${text}")
  string(REPLACE "\n" ";" text "${text}")
  set(${variable} "${text}" PARENT_SCOPE)
endfunction()

function(append_line variable line)
  string(REPLACE "<backslash>" "\\" line "${line}")
  string(REPLACE "<semicolon>" ";" line "${line}")
  string(REPLACE "<open>" "[" line "${line}")
  string(REPLACE "<close>" "]" line "${line}")
  set(${variable} "${${variable}}${line}\n" PARENT_SCOPE)
endfunction()

# Each branch of the #if becomes a block on the same lines. owner_<line> is that line's mistake.
file(READ "${CMAKE_CURRENT_LIST_DIR}/${SOURCE}.cu" text)
split_lines(lines "${text}")
set(number 0)
foreach(line IN LISTS lines)
  math(EXPR number "${number} + 1")
  if(line MATCHES "^#if MISTAKE == ([0-9]+)$")
    set(mistake ${CMAKE_MATCH_1})
    set(line "{")
  elseif(line MATCHES "^#elif MISTAKE == ([0-9]+)$")
    set(mistake ${CMAKE_MATCH_1})
    set(line "} {")
  elseif(line STREQUAL "#else")
    unset(mistake)
    set(line "} {")
  elseif(line STREQUAL "#endif")
    set(line "}")
  endif()
  set(owner_${number} ${mistake})
  append_line(all_mistakes "${line}")
endforeach()
file(WRITE ${folder}/${SOURCE}.cu "${all_mistakes}")

list(TRANSFORM INCLUDES PREPEND -I)
execute_process(
  COMMAND "${COMPILER}" -std=c++17 -DCHUNKED_COMPILED ${INCLUDES} -c ${folder}/${SOURCE}.cu
          -o ${folder}/${SOURCE}.o
  OUTPUT_VARIABLE output ERROR_VARIABLE output)

# The last line of the source that a diagnostic names is the one that began its instantiations.
split_lines(lines "${output}")
set(errors "")
set(index 0)
foreach(line IN LISTS lines)
  if(line MATCHES ": (error|warning|remark)|(fatal|catastrophic) error|^nvcc fatal")
    math(EXPR index "${index} + 1")
    if(NOT CMAKE_MATCH_1 MATCHES "warning|remark")
      list(APPEND errors ${index})
    endif()
  endif()
  append_line(diagnostic_${index} "${line}")
  if(line MATCHES "^${folder}/${SOURCE}\\.cu\\(([0-9]+)\\)")
    set(origin_${index} ${CMAKE_MATCH_1})
  elseif(line MATCHES "at line ([0-9]+) of ${folder}/${SOURCE}\\.cu")
    set(origin_${index} ${CMAKE_MATCH_1})
  endif()
endforeach()

if(NOT errors)
  message(FATAL_ERROR "Expected errors, but got none:\n${output}")
endif()
foreach(index IN LISTS errors)
  if(DEFINED owner_${origin_${index}})
    file(APPEND ${folder}/${owner_${origin_${index}}}.txt "${diagnostic_${index}}")
  else()
    message(SEND_ERROR "This error belongs to no mistake:\n${diagnostic_${index}}")
  endif()
endforeach()
