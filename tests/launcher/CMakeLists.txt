# chunked-run. The same tests run on a stand-in for the driver, as the group `launcher`, and on a
# GPU, as `gpu_launcher`.

if(NOT TARGET chunked-run OR NOT TARGET CUDA::nvrtc OR NOT TARGET CUDA::cuda_driver OR NOT CHUNKED_INSTALL)
  chunked_add_skipped_test("launcher/all" "chunked-run, NVRTC and CHUNKED_INSTALL")
  return()
endif()

set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "$<1:${CMAKE_CURRENT_BINARY_DIR}>")
include_directories(..)
# What the launcher decides depends on the kernels' code, which should be like a user's.
string(REPLACE --Ofast-compile=max "" CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")

# In a folder of its own, so that no other program takes it for the real driver.
add_library(stand_in_driver SHARED)
chunked_join_sources(stand_in_driver stand_in/contexts.cpp stand_in/graphs.cpp stand_in/modules.cpp
                     OPTIONS -O0)
target_link_libraries(stand_in_driver PRIVATE ptx_interpreter)
target_link_options(stand_in_driver PRIVATE LINKER:-Bsymbolic)
set_target_properties(stand_in_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY "$<1:${CMAKE_CURRENT_BINARY_DIR}/stand_in>")

add_library(scenarios OBJECT programs/runtime_scenarios.cu)
add_library(per_thread_scenarios OBJECT programs/runtime_scenarios.cu)
target_compile_options(per_thread_scenarios PRIVATE
  $<IF:$<CUDA_COMPILER_ID:NVIDIA>,--default-stream=per-thread,-fgpu-default-stream=per-thread>)
add_library(scenario_without_ptx OBJECT programs/without_ptx.cu)
foreach(target scenarios per_thread_scenarios scenario_without_ptx)
  chunked_embed_ptx(${target})
endforeach()
get_target_property(architectures scenario_without_ptx CUDA_ARCHITECTURES)
list(FILTER architectures EXCLUDE REGEX virtual)
if(architectures)
  list(TRANSFORM architectures APPEND -real)
  set_target_properties(scenario_without_ptx PROPERTIES CUDA_ARCHITECTURES "${architectures}")
endif()

add_executable(with_stand_in_runtime stand_in/runtime.cpp $<TARGET_OBJECTS:scenarios>)
add_executable(with_static_runtime $<TARGET_OBJECTS:scenarios>)
add_executable(with_shared_runtime $<TARGET_OBJECTS:per_thread_scenarios>)
target_link_libraries(with_static_runtime PRIVATE CUDA::cudart_static)
target_link_libraries(with_shared_runtime PRIVATE CUDA::cudart)
set(programs with_stand_in_runtime with_static_runtime with_shared_runtime)
foreach(target IN LISTS programs)
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:scenario_without_ptx>)
  target_link_libraries(${target} PRIVATE CUDA::toolkit Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(${target} PROPERTIES LINKER_LANGUAGE CXX CUDA_RUNTIME_LIBRARY None)
endforeach()

add_executable(with_driver programs/driver_scenarios.cpp)
target_link_libraries(with_driver PRIVATE CUDA::cuda_driver CUDA::nvrtc ${CMAKE_DL_LIBS})
target_compile_options(with_driver PRIVATE -O0)
# The stand-in lacks the functions of the scenarios that need a GPU.
target_link_options(with_driver PRIVATE LINKER:-z,lazy)

add_executable(launcher_tests)
chunked_join_sources(launcher_tests command_test.cpp history_test.cpp launches_test.cpp options_test.cpp python_test.cpp
                     ptxas_options_test.cpp OPTIONS -O0)
target_include_directories(launcher_tests PRIVATE "${PROJECT_SOURCE_DIR}/tools/run")
target_link_libraries(launcher_tests PRIVATE test_support chunked::chunked CUDA::cudart_static)
add_dependencies(launcher_tests chunked-run stand_in_driver with_driver ${programs})
configure_file(python/frameworks.py . COPYONLY)

# The space is there to be tripped over.
set(prefix "${CMAKE_CURRENT_BINARY_DIR}/moved prefix")
set(name "launcher/the command is installed and packed, and can be moved")
add_test(NAME "${name}" COMMAND "${CMAKE_COMMAND}" "-DBUILD=${PROJECT_BINARY_DIR}" -DCONFIG=$<CONFIG>
         "-DPREFIX=${prefix}" -P "${CMAKE_CURRENT_SOURCE_DIR}/install_and_move.cmake")
set_tests_properties("${name}" PROPERTIES FIXTURES_SETUP moved_launcher LABELS launcher TIMEOUT 120)

catch_discover_tests(launcher_tests TEST_PREFIX launcher/ TEST_SPEC "~[gpu]"
                     PROPERTIES LABELS launcher TIMEOUT 120 FIXTURES_REQUIRED moved_launcher
                     ENVIRONMENT "STAND_IN_LAUNCHER=${prefix}/${CMAKE_INSTALL_BINDIR}/chunked-run")
catch_discover_tests(launcher_tests TEST_PREFIX gpu_launcher/ TEST_SPEC "~[stand-in]"
                     PROPERTIES LABELS gpu_launcher ${skip_rule} TIMEOUT 300 RESOURCE_LOCK gpu)
