# One readable error for each mistake in a call or a loop.

add_library(calls_without_mistakes OBJECT)
chunked_join_sources(calls_without_mistakes mistakes.cu loop_mistakes.cu)
target_link_libraries(calls_without_mistakes PRIVATE ${chunked_library})

foreach(source mistakes loop_mistakes)
  set(name "compile/each error in ${source}.cu belongs to a mistake")
  add_test(NAME "${name}"
           COMMAND "${CMAKE_COMMAND}" "-DCOMPILER=${CMAKE_CUDA_COMPILER}"
                   "-DINCLUDES=${PROJECT_SOURCE_DIR}/include" -DSOURCE=${source}
                   -P "${CMAKE_CURRENT_SOURCE_DIR}/collect_errors.cmake")
  set_tests_properties("${name}" PROPERTIES FIXTURES_SETUP ${source})
endforeach()

function(chunked_expect_one_error source mistake name message)
  set(name "compile/${name} gives one readable error")
  add_test(NAME "${name}"
           COMMAND "${CMAKE_COMMAND}" -DSOURCE=${source} -DMISTAKE=${mistake} "-DMESSAGE=${message}"
                   -P "${CMAKE_CURRENT_SOURCE_DIR}/expect_one_error.cmake")
  set_tests_properties("${name}" PROPERTIES FIXTURES_REQUIRED ${source})
endfunction()

chunked_expect_one_error(mistakes 1 "0 for a pointer of a kernel with no slice" "write nullptr")
chunked_expect_one_error(mistakes 2 "an argument for a kernel without parameters" "wrong number of arguments")
chunked_expect_one_error(mistakes 3 "a slice that is not last" "as its last parameter")
chunked_expect_one_error(mistakes 4 "a missing argument" "default arguments do not apply")
chunked_expect_one_error(mistakes 5 "an argument too many" "wrong number of arguments")
chunked_expect_one_error(mistakes 6 "0 for a pointer" "write nullptr")
chunked_expect_one_error(mistakes 7 "a call with two wrong types" "does not convert")
chunked_expect_one_error(mistakes 8 "a fractional grid" "an integer or a dim3")
chunked_expect_one_error(mistakes 9 "a CPU function without an index" "the function takes")
chunked_expect_one_error(mistakes 10 "a temporary for a reference" "takes no temporary")
chunked_expect_one_error(mistakes 11 "a device function without an index" "the function takes")
chunked_expect_one_error(mistakes 12 "a function pointer for for_each" "a __device__ lambda")
chunked_expect_one_error(mistakes 13 "a range function without an end" "the function takes")
chunked_expect_one_error(mistakes 14 "const memory to keep" "Declare const memory")
chunked_expect_one_error(mistakes 15 "pointers to keep" "addresses change")

chunked_expect_one_error(loop_mistakes 1 "a body that returns a value" "return stop")
chunked_expect_one_error(loop_mistakes 2 "a mutable body" "the body is mutable")
chunked_expect_one_error(loop_mistakes 3 "a body that copies a kept variable" "by value")
chunked_expect_one_error(loop_mistakes 4 "a generic body that copies a kept variable" "by value")
chunked_expect_one_error(loop_mistakes 5 "a repeat body that copies a kept variable" "by value")
chunked_expect_one_error(loop_mistakes 6 "a const kept variable" "is const")
chunked_expect_one_error(loop_mistakes 7 "a temporary kept variable" "is a temporary")
chunked_expect_one_error(loop_mistakes 8 "a kept variable with a copy constructor" "not trivially copyable")
chunked_expect_one_error(loop_mistakes 9 "a repeat body without a stop" "parameters do not fit")
chunked_expect_one_error(loop_mistakes 10 "a kept variable that is not passed" "parameters do not fit")
chunked_expect_one_error(loop_mistakes 11 "a fractional stride" "are integers")
chunked_expect_one_error(loop_mistakes 12 "a function that copies a kept variable" "by value")
chunked_expect_one_error(loop_mistakes 13 "a mutable generic body" "the body is mutable")
chunked_expect_one_error(loop_mistakes 14 "a const kept variable with a generic body" "is const")
chunked_expect_one_error(loop_mistakes 15 "a generic copy beside another index type" "by value")
