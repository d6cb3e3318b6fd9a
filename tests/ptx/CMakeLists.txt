# The rewriter without a GPU: its output on the interpreter, and through ptxas.

chunked_add_tests(ptx SOURCES interpreted_job.cpp ../interpreter/interpreter_test.cpp)
target_link_libraries(ptx_tests PRIVATE ptx_interpreter kernel_generator)
