# Programs that the tests run. Those that need another compiler are left out without it.

add_executable(cpu_victim cpu_victim.cpp)
target_link_libraries(cpu_victim PRIVATE ${chunked_library} CUDA::cudart_static)

add_executable(gpu_victim gpu_victim.cu)
target_include_directories(gpu_victim PRIVATE "${PROJECT_SOURCE_DIR}/examples")
target_link_libraries(gpu_victim PRIVATE ${chunked_library})

if(TARGET CUDA::nvrtc)
  add_executable(unedited_victim unedited_victim.cpp)
  target_include_directories(unedited_victim PRIVATE ..)
  target_link_libraries(unedited_victim PRIVATE protein_search unedited_shapes unedited_pointers)
  target_compile_options(unedited_victim PRIVATE -O0)
endif()

# Header-only, because the fake runtime has only the few calls that they make.
set(fake_doctor_sources ../../examples/doctor.cpp fake_runtime.cpp)
add_executable(fake_doctor ${fake_doctor_sources})
target_link_libraries(fake_doctor PRIVATE chunked::chunked)

# In a folder of its own, so that no other program takes it for the real driver.
add_library(fake_driver SHARED fake_driver.cpp)
set_target_properties(fake_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                      LIBRARY_OUTPUT_DIRECTORY "$<1:${CMAKE_CURRENT_BINARY_DIR}/fake_driver>")
add_executable(driver_probe driver_probe.cpp fake_runtime.cpp)
target_link_libraries(driver_probe PRIVATE chunked::chunked)

add_custom_target(test_programs)
add_dependencies(test_programs cpu_victim fake_doctor fake_driver driver_probe)

if(MPI_CXX_FOUND)
  add_executable(mpi_victim mpi_victim.cpp)
  target_link_libraries(mpi_victim PRIVATE ${chunked_library} MPI::MPI_CXX CUDA::cudart_static)
  add_executable(mpi_kernel mpi_kernel.cu)
  target_include_directories(mpi_kernel PRIVATE .. "${PROJECT_SOURCE_DIR}/examples")
  target_link_libraries(mpi_kernel PRIVATE ${chunked_library} MPI::MPI_CXX)
  chunked_embed_ptx(mpi_kernel)
  add_dependencies(test_programs mpi_victim mpi_kernel mpi_collatz)
  # The tests look for programs beside cpu_victim.
  foreach(folder IN LISTS config_folders)
    configure_file(on_ranks.in ${folder}/on_ranks @ONLY)
    file(CREATE_LINK "${PROJECT_BINARY_DIR}/examples/${folder}/mpi_collatz"
         "${CMAKE_CURRENT_BINARY_DIR}/${folder}/mpi_collatz" SYMBOLIC)
  endforeach()
endif()

set(host_flags -std=c++17 ${host_warnings} ${cuda_includes})
if(CHUNKED_MINGW)
  set(mingw "${CHUNKED_MINGW}" -static ${host_flags})
  chunked_add_foreign_program(windows_doctor.exe COMPILER ${mingw} SOURCES ${fake_doctor_sources})
  chunked_add_foreign_program(windows_victim.exe COMPILER ${mingw} SOURCES cpu_victim.cpp)
  chunked_add_foreign_program(windows_events.exe COMPILER ${mingw} SOURCES windows_events.cpp)
  add_dependencies(test_programs build_windows_doctor.exe build_windows_victim.exe
                   build_windows_events.exe)
endif()

# Some systems package libFuzzer apart from clang.
if(CHUNKED_CLANG)
  execute_process(COMMAND "${CHUNKED_CLANG}" -print-runtime-dir OUTPUT_VARIABLE clang_runtime
                  OUTPUT_STRIP_TRAILING_WHITESPACE)
  file(GLOB libfuzzer "${clang_runtime}/libclang_rt.fuzzer*" "${clang_runtime}/../linux/libclang_rt.fuzzer*")
endif()
if(libfuzzer)
  chunked_add_foreign_program(reader_fuzzer SOURCES reader_fuzzer.cpp
    COMPILER "${CHUNKED_CLANG}" ${host_flags} -O1 -fsanitize=fuzzer,address,undefined
             -fno-sanitize-recover=all)
  add_dependencies(test_programs build_reader_fuzzer)
endif()
