# cmake [-DBASELINE=<commit>] [-DRUNS=<count>] -P bench/compile_cost/measure.cmake
#
# Prints the CPU time of compiles with the nvcc on the PATH, and beside them those of a commit's
# headers. Each is the best of its runs, which take turns so that a slow minute hits all alike.
# It needs bash, for its `time`.

cmake_minimum_required(VERSION 3.25)
set(root "${CMAKE_CURRENT_LIST_DIR}/../..")
set(work "${root}/build/compile_cost")
if(NOT RUNS)
  set(RUNS 5)
endif()

file(REMOVE_RECURSE "${work}")
file(MAKE_DIRECTORY "${work}")
set(compiled_flags "-I${root}/include" -DCHUNKED_COMPILED)
set(header_only_flags "-I${root}/include")
set(baseline_flags "-I${work}/include")
set(modes compiled header_only)
set(heading "| Source file | Compiled mode | Header-only |")
if(BASELINE)
  execute_process(COMMAND git -C "${root}" archive -o "${work}/baseline.tar" ${BASELINE} include
                  COMMAND_ERROR_IS_FATAL ANY)
  file(ARCHIVE_EXTRACT INPUT "${work}/baseline.tar" DESTINATION "${work}")
  list(APPEND modes baseline)
  string(APPEND heading " ${BASELINE} |")
endif()

# Further arguments are flags.
function(add_row row label source row_modes)
  set(rows ${rows} ${row} PARENT_SCOPE)
  set(${row}_label "${label}" PARENT_SCOPE)
  set(${row}_arguments "${CMAKE_CURRENT_LIST_DIR}/${source}" ${ARGN} PARENT_SCOPE)
  set(${row}_modes ${row_modes} PARENT_SCOPE)
endfunction()

set(whole "-DHEADER=<chunked/chunked.cuh>")
add_row(plain "CUDA, without the library" kernel.cu header_only)
add_row(narrow "`launch.cuh` and a launch" kernel.cu "compiled;header_only"
        "-DHEADER=<chunked/launch.cuh>" -DCALL)
add_row(included "`chunked.cuh` alone" kernel.cu "${modes}" ${whole})
add_row(launch "`chunked.cuh` and a launch" kernel.cu "${modes}" ${whole} -DCALL)
add_row(options "`chunked.cuh` and a launch with options" kernel.cu "${modes}" ${whole} -DCALL
        -DOPTIONS)
add_row(rewritten "`chunked.cuh` and a launch of a kernel with no slice" kernel.cu
        "compiled;header_only" ${whole} -DCALL -DOPTIONS -DREWRITTEN)
add_row(host "`chunked.hpp` and a `for_each_cpu`, in C++" host.cpp "${modes}"
        "-DHEADER=<chunked/chunked.hpp>" -DCALL)
add_row(engine "The engine, once" ../../cmake/engine.cpp compiled)

# In milliseconds. nvcc hands a .cpp file to the host's compiler.
function(time_compile result)
  execute_process(COMMAND bash -c "TIMEFORMAT='%3U %3S'; time \"$@\"" bash nvcc -std=c++17 -O2
                          -arch=sm_90 -c ${ARGN} -o "${work}/object.o"
                  ERROR_VARIABLE output RESULT_VARIABLE status)
  if(NOT status EQUAL 0 OR NOT output MATCHES "([0-9]+)[.,]([0-9]+) ([0-9]+)[.,]([0-9]+)\n$")
    message(FATAL_ERROR "The compile failed:\n${output}")
  endif()
  math(EXPR sum "${CMAKE_MATCH_1}${CMAKE_MATCH_2} + ${CMAKE_MATCH_3}${CMAKE_MATCH_4}")
  set(${result} ${sum} PARENT_SCOPE)
endfunction()

foreach(run RANGE 1 ${RUNS})
  foreach(row IN LISTS rows)
    foreach(mode IN LISTS ${row}_modes)
      time_compile(time ${${row}_arguments} ${${mode}_flags})
      if(run EQUAL 1 OR time LESS ${row}_${mode})
        set(${row}_${mode} ${time})
      endif()
    endforeach()
  endforeach()
endforeach()
file(REMOVE_RECURSE "${work}")

string(REGEX REPLACE "[^|]+" "---" rule "${heading}")
message("${heading}\n${rule}")
foreach(row IN LISTS rows)
  set(line "| ${${row}_label} |")
  foreach(mode IN LISTS modes)
    if(DEFINED ${row}_${mode})
      math(EXPR hundredths "(${${row}_${mode}} + 5) / 10 + 1000000")
      string(REGEX REPLACE "^10*([0-9]+)([0-9][0-9])$" " \\1.\\2 s" seconds ${hundredths})
      string(APPEND line "${seconds}")
    endif()
    string(APPEND line " |")
  endforeach()
  message("${line}")
endforeach()
