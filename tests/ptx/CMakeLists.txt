# The rewriter without a GPU: its parts, its output on the interpreter and through ptxas, and its
# executor, whose tests are in ../rewritten.

chunked_add_tests(ptx)
target_link_libraries(ptx_tests PRIVATE ptx_interpreter kernel_generator)
target_compile_options(ptx_tests PRIVATE -O0)
# All are one source, so that the rewriter is compiled and linted once. They are joined in the
# parent folder, where .ci/tidy looks for joined sources.
cmake_language(DEFER DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}/.." CALL chunked_join_sources ptx_tests
  interpreter/interpreter_test.cpp
  ptx/analyses_test.cpp
  ptx/dead_code_test.cpp
  ptx/generated_test.cpp
  ptx/guards_test.cpp
  ptx/interpreted_job.cpp
  ptx/linking_test.cpp
  ptx/obstacles_test.cpp
  ptx/parser_test.cpp
  ptx/passes_test.cpp
  ptx/rounding_test.cpp
  ptx/shapes_test.cpp
  ptx/waits_test.cpp
  rewritten/executor_test.cpp
  rewritten/kernel_cache_test.cpp)

# The tests find these in the folder `ptx`, beside the other programs that are built for tests.
set(inputs "$<TARGET_FILE_DIR:cpu_victim>/ptx")
find_program(CHUNKED_PTXAS ptxas HINTS "${CUDAToolkit_BIN_DIR}" REQUIRED)
set(link "${CMAKE_COMMAND}" -E create_symlink)
add_custom_target(ptx_test_inputs VERBATIM
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${inputs}"
  COMMAND ${link} "${CHUNKED_PTXAS}" "${inputs}/ptxas"
  COMMAND ${link} "${CMAKE_CURRENT_SOURCE_DIR}/varied_module.ptx" "${inputs}/varied_module.ptx"
  COMMAND ${link} "$<TARGET_OBJECTS:unedited_shapes>" "${inputs}/shapes.o"
  COMMAND ${link} "$<FILTER:$<TARGET_OBJECTS:gpu_unedited_debug_tests>,INCLUDE,shapes\\.cu>"
                  "${inputs}/debug_shapes.o")
add_dependencies(ptx_test_inputs unedited_shapes gpu_unedited_debug_tests)

get_directory_property(libfuzzer DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/../programs" DEFINITION libfuzzer)
if(libfuzzer)
  chunked_add_foreign_program(fuzzer SOURCES fuzzer.cpp
    COMPILER "${CHUNKED_CLANG}" -std=c++17 ${host_warnings} ${cuda_includes}
             -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
  add_dependencies(ptx_test_inputs build_fuzzer)
  add_custom_command(TARGET ptx_test_inputs POST_BUILD VERBATIM
    COMMAND ${link} "${CMAKE_CURRENT_BINARY_DIR}/${config_folder}fuzzer" "${inputs}/fuzzer")
endif()
add_dependencies(ptx_tests ptx_test_inputs)
