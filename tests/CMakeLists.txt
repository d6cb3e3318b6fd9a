include(Catch)
include(docs/extract_edits.cmake)
include(foreign_program.cmake)

# Outside the simulator, the tests' host code takes far longer to optimise than to run. nvcc takes
# only one level, which does not affect device code.
string(REPLACE -O3 -O1 CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")

# What a shared library must not export, because it reaches that library's CUDA runtime.
string(CONCAT module_local_names "chunked::(chunked_launch|detail::queuing::enqueue|for_each|devices|free_idle_memory|"
       "detail::(queue_(kernel|rewritten|registry)|driver_graphs|run_(kernel|rewritten|items|ranges)|(kernel|range)_executor|runtime_api|driver_modules|cuda_check))")

foreach(folder programs compile compilers consumer docs headers scripts)
  add_subdirectory(${folder})
endforeach()

add_library(test_support INTERFACE)
target_include_directories(test_support INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(test_support INTERFACE Catch2::Catch2WithMain)
target_compile_definitions(test_support INTERFACE
                           CHUNKED_SEARCH_PROGRAM="$<TARGET_FILE:smith_waterman>"
                           CHUNKED_TEST_PROGRAMS="$<TARGET_FILE_DIR:cpu_victim>"
                           CHUNKED_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/checkpoint/fixtures")

target_compile_options(test_support INTERFACE
  "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:--pre-include=support/without_nvcc_pragmas.hpp>")

# Catch2's exit status for a skipped test is also the one for four failed assertions.
set(skip_rule SKIP_REGULAR_EXPRESSION " 1 skipped")

# chunked_add_tests(<group> SOURCES <file>... [PROPERTIES <test property> <value>...])
function(chunked_add_tests group)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "SOURCES;PROPERTIES")
  add_executable(${group}_tests ${arg_SOURCES})
  target_link_libraries(${group}_tests PRIVATE test_support)
  if(group STREQUAL "tsan")
    # Header-only, so that the engine is instrumented.
    target_link_libraries(${group}_tests PRIVATE chunked::chunked CUDA::cudart_static)
  else()
    target_link_libraries(${group}_tests PRIVATE protein_search)
  endif()
  add_dependencies(${group}_tests smith_waterman)
  if(group STREQUAL "simulator")
    target_compile_options(${group}_tests PRIVATE -O2)
  else()
    target_compile_options(${group}_tests PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-O1>)
  endif()
  catch_discover_tests(${group}_tests TEST_PREFIX "${group}/"
                       PROPERTIES LABELS ${group} ${skip_rule} TIMEOUT 300 ${arg_PROPERTIES})
endfunction()

chunked_add_tests(host SOURCES ../bench/comparison/baselines.cpp)
# Two groups, which compile side by side.
chunked_join_sources(host_tests
  console/progress_bar_test.cpp
  control/control_test.cpp
  control/nested_jobs_test.cpp
  control/signals_test.cpp
  control/threads_test.cpp
  cpu/for_each_cpu_test.cpp
  device/loops/ranges_test.cpp
  diagnostics/budget_watch_test.cpp
  diagnostics/diagnosis_test.cpp
  job/duty_cycle_test.cpp
  diagnostics/overdue_watch_test.cpp
  run/run_loop_test.cpp
  run/stress_test.cpp
  sharing/balance_test.cpp
  sharing/mpi_test.cpp
  sharing/restart_test.cpp
  sharing/team_test.cpp
  sharing/withdrawal_test.cpp)
chunked_join_sources(host_tests
  bench/baselines_test.cpp
  checkpoint/declarations_test.cpp
  checkpoint/files_test.cpp
  checkpoint/format_test.cpp
  checkpoint/identity_test.cpp
  checkpoint/lifetime_test.cpp
  checkpoint/processes_test.cpp
  compilers/parts_test.cpp
  kernel/slice_protocol_test.cpp
  kernel/pool_layout_test.cpp
  cuda/devices_test.cpp
  cuda/driver_types_test.cpp
  fatbin/kernel_search_test.cpp
  fatbin/programs_test.cpp
  fatbin/words_test.cpp
  platform/wine_test.cpp
  protein_search/cpu_search_test.cpp
  protein_search/fasta_test.cpp
  protein_search/program_test.cpp
  job/environment_test.cpp
  run/progress_meter_test.cpp
  diagnostics/warning_sink_test.cpp
  sizing/claim_sizer_test.cpp
  sizing/item_grid_test.cpp
  sizing/range_sizer_test.cpp
  sizing/slice_sizer_test.cpp)
add_dependencies(host_tests test_programs)
target_link_libraries(host_tests PRIVATE parts)
target_include_directories(host_tests PRIVATE "${PROJECT_SOURCE_DIR}/bench")

chunked_add_tests(tsan PROPERTIES ENVIRONMENT TSAN_OPTIONS=halt_on_error=1)
chunked_join_sources(tsan_tests control/signals_test.cpp control/threads_test.cpp sharing/team_test.cpp
                     sharing/withdrawal_test.cpp control/nested_jobs_test.cpp)
target_compile_options(tsan_tests PRIVATE -fsanitize=thread -g1 -O1)
target_link_options(tsan_tests PRIVATE -fsanitize=thread)

# Its own program, because it takes the place of a profiler.
chunked_add_tests(nvtx SOURCES run/slice_trace_test.cpp)

# Its own program, because it defines the device primitives for the host.
chunked_add_tests(simulator SOURCES support/block_scheduler.cpp support/block_simulator.cpp
                                    support/simulated_cuda.cpp support/simulated_queue.cpp)
set_source_files_properties(support/simulated_queue.cpp PROPERTIES COMPILE_OPTIONS -O0)
target_link_libraries(simulator_tests PRIVATE ptx_interpreter)
chunked_join_sources(simulator_tests
  checkpoint/device_simulator_test.cpp
  device/protocol_simulator_test.cpp
  device/loops/items_simulator_test.cpp
  device/loops/rules_simulator_test.cpp
  device/loops/shapes_simulator_test.cpp
  device/loops/timing_simulator_test.cpp
  kernel/executor_simulator_test.cpp
  queue/edited_simulator_test.cpp
  sharing/device_simulator_test.cpp
  # Last, because its using-directive reaches the sources after it.
  device/close_slice_simulator_test.cpp)
set(name "simulator/the fault of a queued job is printed as the program exits")
add_test(NAME "${name}" COMMAND simulator_tests "[exit]")
set_tests_properties("${name}" PROPERTIES LABELS simulator TIMEOUT 60
                     PASS_REGULAR_EXPRESSION "enter\\(\\) twice.*which nothing waits for")
# A fortified longjmp refuses to change stacks.
set_source_files_properties(support/block_scheduler.cpp PROPERTIES COMPILE_OPTIONS -U_FORTIFY_SOURCE)

chunked_add_tests(no_device
  SOURCES cuda/no_device_test.cu
  PROPERTIES ENVIRONMENT CUDA_VISIBLE_DEVICES=-1)

chunked_add_tests(gpu
  SOURCES
    # The slowest to compile comes first, so that it does not finish alone.
    device/loops/shapes_gpu_test.cu
    # Not joined: `extern __shared__` changes the shared memory of every kernel in a module.
    kernel/loops_gpu_test.cu
    support/allocations.cpp
  PROPERTIES RESOURCE_LOCK gpu)
# A module with no resumable loop.
chunked_join_sources(gpu_tests kernel/launch_gpu_test.cu kernel/memory_gpu_test.cu)
chunked_join_sources(gpu_tests
  docs/guide_gpu_test.cu
  checkpoint/device_gpu_test.cu
  compilers/parts_gpu_test.cu
  device/protocol_gpu_test.cu
  kernel/allocation_gpu_test.cu
  kernel/good_guest_gpu_test.cu
  device/loops/rules_gpu_test.cu
  queue/edited_gpu_test.cu
  sharing/device_gpu_test.cu
  sharing/runtime_gpu_test.cu)
# A small module, because a job's first range includes the time to load it.
chunked_join_sources(gpu_tests
  checkpoint/gpu_jobs.cu
  control/gpu_jobs.cu
  kernel/for_each_gpu_test.cu
  range/for_each_range_gpu_test.cu
  checkpoint/declarations_gpu_test.cu
  control/nested_jobs_gpu_test.cu
  diagnostics/overdue_gpu_test.cu
  OPTIONS --extended-lambda)
chunked_join_sources(gpu_tests
  checkpoint/runtime_gpu_test.cpp
  control/control_gpu_test.cpp
  cuda/devices_gpu_test.cpp
  protein_search/gpu_search_test.cpp)
chunked_extract_edits("${PROJECT_SOURCE_DIR}/docs/edited-kernels.md"
                      "${PROJECT_SOURCE_DIR}/examples/resumable_loops.diff"
                      "${CMAKE_CURRENT_BINARY_DIR}/generated/guide_kernels.cuh")
target_include_directories(gpu_tests PRIVATE "${CMAKE_CURRENT_BINARY_DIR}/generated")
add_dependencies(gpu_tests gpu_victim test_programs)
target_link_libraries(gpu_tests PRIVATE parts)
foreach(fault trap stray)
  add_test(NAME "gpu/a fault is reported as such: ${fault}" COMMAND gpu_tests "[${fault}]")
  set_tests_properties("gpu/a fault is reported as such: ${fault}"
                       PROPERTIES LABELS gpu ${skip_rule} TIMEOUT 60 RESOURCE_LOCK gpu)
endforeach()

foreach(folder device/loops fatbin interpreter generator ptx unedited foreign launcher)
  if(NOT TARGET CUDA::nvrtc AND folder MATCHES "^(generator|ptx|unedited)$")
    chunked_add_skipped_test("${folder}/all" NVRTC)
    continue()
  endif()
  add_subdirectory(${folder})
endforeach()

foreach(example jacobi monte_carlo md5_search mandelbrot matrix_product event_loop)
  if(TARGET ${example})
    add_test(NAME "gpu/the example ${example} matches its reference" COMMAND ${example})
    set_tests_properties("gpu/the example ${example} matches its reference" PROPERTIES LABELS gpu
                         SKIP_REGULAR_EXPRESSION "needs a GPU" TIMEOUT 120 RESOURCE_LOCK gpu)
  endif()
endforeach()

if(CHUNKED_BUILD_BENCHMARKS)
  set(name "bench/without a GPU the comparison is simulated and says so")
  add_test(NAME "${name}" COMMAND comparison --benchmark_filter=^cliff/budget_ms:16/)
  set_tests_properties("${name}" PROPERTIES ENVIRONMENT CUDA_VISIBLE_DEVICES=-1 TIMEOUT 120
                       PASS_REGULAR_EXPRESSION "SIMULATED.*\\| cliff +\\| 16 .* / 0\\.9.* / 10\\."
                       FAIL_REGULAR_EXPRESSION "did not give the result")
endif()
