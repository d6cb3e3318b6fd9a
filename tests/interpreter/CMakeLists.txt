# An interpreter of PTX, on which the tests run kernels without a GPU. See interpreted_cuda.hpp.
# Whatever links it also links the library, in the mode that it chooses.
add_library(ptx_interpreter STATIC interpreted_cuda.cpp interpreted_graphs.cpp)
chunked_join_sources(ptx_interpreter
  declaration.cpp
  parse_body.cpp
  parse_module.cpp
  program.cpp
  statement.cpp
  token_reader.cpp
  values.cpp
  OPTIONS -O1)
chunked_join_sources(ptx_interpreter
  addresses.cpp
  barrier_instructions.cpp
  control_instructions.cpp
  conversion_instructions.cpp
  device_memory.cpp
  float_instructions.cpp
  integer_instructions.cpp
  memory_instructions.cpp
  scheduler.cpp
  selection_instructions.cpp
  special_registers.cpp
  system_calls.cpp
  warp_instructions.cpp
  OPTIONS -O2 -ffp-contract=off)
set_source_files_properties(interpreted_cuda.cpp interpreted_graphs.cpp PROPERTIES COMPILE_OPTIONS -O0)
# The launcher's tests make a stand-in for the driver of it.
set_target_properties(ptx_interpreter PROPERTIES POSITION_INDEPENDENT_CODE ON)
target_compile_options(ptx_interpreter PRIVATE -fno-semantic-interposition)
target_include_directories(ptx_interpreter PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}/..")
target_compile_definitions(ptx_interpreter PRIVATE CHUNKED_COMPILED)
target_link_libraries(ptx_interpreter PUBLIC chunked::chunked)
