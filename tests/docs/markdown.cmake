# Reading the manual's pages. A page's text holds ; and [, so it is never treated as a list.
include_guard(GLOBAL)

# chunked_split_page(<page>)
#
# Sets `prose` to the text outside the code blocks, and `blocks` to a list of numbers. For each
# number N, `block_N_language` is the word after the fence, `block_N_line` the line of that fence,
# and `block_N_code` the lines after it, each preceded by a newline.
function(chunked_split_page page)
  file(READ "${page}" rest)
  string(PREPEND rest "\n")
  set(prose "")
  set(blocks "")
  set(line 0)
  string(FIND "${rest}" "\n```" start)
  while(start GREATER -1)
    string(SUBSTRING "${rest}" 0 ${start} before)
    string(SUBSTRING "${rest}" ${start} -1 rest)
    string(APPEND prose "${before}\n")

    string(REGEX MATCH "^\n```([^\n]*)" fence "${rest}")
    set(language "${CMAKE_MATCH_1}")
    string(LENGTH "${fence}" length)
    string(SUBSTRING "${rest}" ${length} -1 rest)
    chunked_add_lines(line "${before}${fence}")

    string(FIND "${rest}" "\n```\n" end)
    if(end EQUAL -1)
      message(FATAL_ERROR "${page}:${line}: this code block is not closed.")
    endif()
    string(SUBSTRING "${rest}" 0 ${end} code)
    math(EXPR end "${end} + 4")
    string(SUBSTRING "${rest}" ${end} -1 rest)

    list(LENGTH blocks n)
    list(APPEND blocks ${n})
    set(block_${n}_language "${language}" PARENT_SCOPE)
    set(block_${n}_line ${line} PARENT_SCOPE)
    set(block_${n}_code "${code}" PARENT_SCOPE)
    chunked_add_lines(line "${code}\n")
    string(FIND "${rest}" "\n```" start)
  endwhile()
  set(prose "${prose}${rest}" PARENT_SCOPE)
  set(blocks "${blocks}" PARENT_SCOPE)
endfunction()

function(chunked_add_lines counter text)
  string(REGEX REPLACE "[^\n]+" "" newlines "${text}")
  string(LENGTH "${newlines}" count)
  math(EXPR sum "${${counter}} + ${count}")
  set(${counter} ${sum} PARENT_SCOPE)
endfunction()

# Sets `before` and `after` to the two sides of a diff block's code. Lines keep their numbers.
function(chunked_split_diff code)
  string(REGEX REPLACE "\n[+][^\n]*" "\n" before "${code}")
  string(REGEX REPLACE "\n-[^\n]*" "\n" after "${code}")
  string(REPLACE "\n-" "\n " before "${before}")
  string(REPLACE "\n+" "\n " after "${after}")
  set(before "${before}" PARENT_SCOPE)
  set(after "${after}" PARENT_SCOPE)
endfunction()
