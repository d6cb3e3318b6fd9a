find_path(CHUNKED_CUPTI_INCLUDE_DIR cupti.h REQUIRED
          HINTS ${CUDAToolkit_INCLUDE_DIRS} "${CUDAToolkit_BIN_DIR}/../extras/CUPTI/include")
find_library(CHUNKED_CUPTI_LIBRARY cupti REQUIRED
             HINTS "${CUDAToolkit_LIBRARY_DIR}" "${CUDAToolkit_BIN_DIR}/../extras/CUPTI/lib64")

add_library(bench_support STATIC launch_timer.cpp)
target_include_directories(bench_support PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(bench_support SYSTEM PRIVATE "${CHUNKED_CUPTI_INCLUDE_DIR}")
target_link_libraries(bench_support PUBLIC protein_search benchmark::benchmark
                                    PRIVATE "${CHUNKED_CUPTI_LIBRARY}")

if(NOT TARGET unedited_shapes)
  add_library(unedited_shapes OBJECT ../tests/unedited/shapes.cu)
  chunked_embed_ptx(unedited_shapes)
  # One shape is recursive.
  target_compile_options(unedited_shapes PRIVATE
                         "$<$<CUDA_COMPILER_ID:NVIDIA>:-Xptxas=--suppress-stack-size-warning>")
endif()

add_executable(comparison comparison/loops.cu comparison/simulated_machine.cpp)
chunked_join_sources(comparison comparison/baselines.cpp comparison/main.cpp comparison/measure.cpp
                     comparison/shapes.cpp comparison/summary.cpp comparison/table.cpp)
chunked_embed_ptx(comparison)
set(small_sources
  comparison/blocks.cu comparison/gpu_machine.cu comparison/protein_search.cu comparison/tiny_job.cu)
# For the simulated device, and the shapes.
target_include_directories(comparison PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(comparison PRIVATE bench_support unedited_shapes)
if(TARGET CUDA::cublas)
  list(APPEND small_sources comparison/matrix_product.cu)
  target_compile_definitions(comparison PRIVATE CHUNKED_HAS_CUBLAS)
  target_link_libraries(comparison PRIVATE CUDA::cublas)
endif()
chunked_join_sources(comparison ${small_sources})

add_executable(feature_benchmarks features/main.cpp features/protein_search.cpp)
chunked_join_sources(feature_benchmarks
  features/checkpoint.cu features/control.cu features/items.cu features/queue.cu
  features/ranges.cu features/share.cu)
chunked_embed_ptx(feature_benchmarks)
target_link_libraries(feature_benchmarks PRIVATE bench_support)

add_executable(rewritten_benchmarks rewritten/main.cpp)
chunked_join_sources(rewritten_benchmarks rewritten/latencies.cpp rewritten/restarts.cpp
                     rewritten/rewrite_time.cpp rewritten/shapes.cpp)
target_include_directories(rewritten_benchmarks PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(rewritten_benchmarks PRIVATE bench_support unedited_shapes)

if(TARGET chunked-run)
  add_subdirectory(launcher)
endif()

add_executable(share_simulation sharing/simulation.cpp)
target_include_directories(share_simulation PRIVATE "${PROJECT_SOURCE_DIR}/tests")
target_link_libraries(share_simulation PRIVATE ${chunked_library} benchmark::benchmark
                                               CUDA::cudart_static)
if(MPI_CXX_FOUND)
  add_executable(claim_latency sharing/claim_latency.cpp)
  target_link_libraries(claim_latency PRIVATE ${chunked_library} benchmark::benchmark MPI::MPI_CXX
                                              CUDA::cudart_static)
endif()
