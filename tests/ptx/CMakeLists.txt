# The rewriter without a GPU: its parts, its output on the interpreter and through ptxas, and its
# executor, whose tests are in ../rewritten and ../queue.

# All are one source, so that the rewriter is compiled and linted once.
add_library(ptx_cases STATIC)
chunked_join_sources(ptx_cases
  ../interpreter/interpreter_test.cpp
  dead_code_test.cpp
  deciding_parameters_test.cpp
  flow_test.cpp
  fused_products_test.cpp
  generated_test.cpp
  guards_test.cpp
  interpreted_job.cpp
  linking_test.cpp
  loop_facts_test.cpp
  meetings_test.cpp
  obstacles_test.cpp
  parser_test.cpp
  passes_test.cpp
  rounding_test.cpp
  unrolling_test.cpp
  shapes_test.cpp
  short_loops_test.cpp
  strips_test.cpp
  joins_test.cpp
  uniformity_test.cpp
  waits_test.cpp
  ../cuda/event_watcher_test.cpp
  ../queue/cancels_test.cpp
  ../queue/captures_test.cpp
  ../queue/streams_test.cpp
  ../rewritten/batches_test.cpp
  ../rewritten/checkpoint_test.cpp
  ../rewritten/executor_test.cpp
  ../rewritten/file_test.cpp
  ../rewritten/homes_test.cpp
  ../rewritten/kernel_cache_test.cpp
  ../rewritten/kills_test.cpp
  ../rewritten/pointers_test.cpp
  ../rewritten/progress_test.cpp
  ../rewritten/sharing_test.cpp)
target_compile_options(ptx_cases PRIVATE -O0)
target_link_libraries(ptx_cases PRIVATE test_support protein_search ptx_interpreter kernel_generator)

# The linker keeps the first copy of an inline function. As an archive, the cases come after the
# compiled engine, and so they run its optimised rewriter.
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
chunked_add_tests(ptx SOURCES "${CMAKE_CURRENT_BINARY_DIR}/empty.cpp")
target_link_libraries(ptx_tests PRIVATE "$<LINK_LIBRARY:WHOLE_ARCHIVE,ptx_cases>")

# The tests find these in the folder `ptx`, beside the other programs that are built for tests.
set(inputs "$<TARGET_FILE_DIR:cpu_victim>/ptx")
find_program(CHUNKED_PTXAS ptxas HINTS "${CUDAToolkit_BIN_DIR}" REQUIRED)
set(link "${CMAKE_COMMAND}" -E create_symlink)
add_custom_target(ptx_test_inputs VERBATIM
  COMMAND "${CMAKE_COMMAND}" -E make_directory "${inputs}"
  COMMAND ${link} "${CHUNKED_PTXAS}" "${inputs}/ptxas"
  COMMAND ${link} "${CMAKE_CURRENT_SOURCE_DIR}/varied_module.ptx" "${inputs}/varied_module.ptx"
  COMMAND ${link} "$<TARGET_OBJECTS:unedited_shapes>" "${inputs}/shapes.o"
  COMMAND ${link} "$<TARGET_OBJECTS:unedited_pointers>" "${inputs}/pointers.o"
  COMMAND ${link} "$<TARGET_OBJECTS:search_kernel>" "${inputs}/search.o"
  COMMAND ${link} "$<FILTER:$<TARGET_OBJECTS:gpu_unedited_debug_tests>,INCLUDE,shapes\\.cu>"
                  "${inputs}/debug_shapes.o")
add_dependencies(ptx_test_inputs search_kernel unedited_pointers unedited_shapes gpu_unedited_debug_tests)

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
