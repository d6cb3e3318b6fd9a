# cmake -P bench/compile_cost/measure.cmake: prints what the library adds to a compile with the nvcc
# on the PATH, as the best of three runs.

cmake_minimum_required(VERSION 3.25)
set(root "${CMAKE_CURRENT_LIST_DIR}/../..")
set(object "${root}/build/compile_cost.o")
file(MAKE_DIRECTORY "${root}/build")

message("| Source | Without the library | Including it | Also running a job | That object file |")
message("|---|---|---|---|---|")
foreach(source kernel.cu host.cpp)
  set(row "| `${source}` |")
  foreach(use NOTHING INCLUDES CALLS)
    set(times "")
    foreach(run RANGE 1 3)
      string(TIMESTAMP began "%s%f")
      # nvcc hands a .cpp file to the host's compiler.
      execute_process(COMMAND nvcc -std=c++17 -O2 -arch=sm_90 "-I${root}/include" -D${use}
                              -c "${CMAKE_CURRENT_LIST_DIR}/${source}" -o "${object}"
                      COMMAND_ERROR_IS_FATAL ANY)
      string(TIMESTAMP ended "%s%f")
      math(EXPR tenths "(${ended} - ${began} + 50000) / 100000")
      list(APPEND times ${tenths})
    endforeach()
    list(SORT times COMPARE NATURAL)
    list(GET times 0 best)
    math(EXPR whole "${best} / 10")
    math(EXPR tenths "${best} % 10")
    string(APPEND row " ${whole}.${tenths} s |")
  endforeach()
  file(SIZE "${object}" bytes)
  math(EXPR kibibytes "${bytes} / 1024")
  message("${row} ${kibibytes} KiB |")
endforeach()
file(REMOVE "${object}")
