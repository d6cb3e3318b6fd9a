if(ZLIB_FOUND)
  add_library(protein_search STATIC
    protein_search/command_line.cpp
    protein_search/cpu_align.cpp
    protein_search/cpu_search.cpp
    protein_search/fasta.cpp
    protein_search/generated_data.cpp
    protein_search/gpu_search.cu
    protein_search/hits.cpp
    protein_search/input_file.cpp
    protein_search/kernel_choice.cpp
    protein_search/shared_search.cpp
    protein_search/uploaded_search.cpp)
  if(NOT MSVC)
    # Without vector instructions it takes ten times as long.
    set_source_files_properties(protein_search/cpu_align.cpp PROPERTIES COMPILE_OPTIONS -O3)
  endif()
  target_include_directories(protein_search PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(protein_search PUBLIC ${chunked_library} PRIVATE ZLIB::ZLIB)
  chunked_embed_ptx(protein_search)

  add_executable(smith_waterman protein_search/main.cpp)
  target_link_libraries(smith_waterman PRIVATE protein_search)
else()
  message(STATUS "No zlib, so no protein search. `cmake -P cmake/demo.cmake` installs it.")
endif()

function(chunked_add_example name source)
  add_executable(${name} ${source})
  target_include_directories(${name} PRIVATE "${CMAKE_CURRENT_SOURCE_DIR}")
  target_link_libraries(${name} PRIVATE ${chunked_library} ${ARGN})
endfunction()

chunked_add_example(doctor doctor.cpp CUDA::cudart_static)
chunked_add_example(monte_carlo monte_carlo.cu)
chunked_embed_ptx(monte_carlo)
chunked_add_example(jacobi jacobi.cu)
chunked_add_example(md5_search md5_search/main.cu)
chunked_add_example(event_loop event_loop/main.cpp)
target_sources(event_loop PRIVATE event_loop/collatz.cu)
if(TARGET CUDA::cublas)
  chunked_add_example(matrix_product matrix_product/main.cpp CUDA::cublas CUDA::cudart_static)
else()
  message(STATUS "The toolkit has no cuBLAS, so no matrix product example.")
endif()
if(MPI_CXX_FOUND)
  chunked_add_example(mpi_collatz mpi_collatz.cu MPI::MPI_CXX)
else()
  message(STATUS "No MPI, so no MPI example.")
endif()
if(PNG_FOUND)
  chunked_add_example(mandelbrot mandelbrot.cu PNG::PNG)
  chunked_embed_ptx(mandelbrot)
else()
  message(STATUS "No libpng, so no Mandelbrot example. `cmake -P cmake/test.cmake` installs it.")
endif()
