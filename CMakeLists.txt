cmake_minimum_required(VERSION 3.25)
# With a VERSION here, a project that has none and adds this one would take it for its own.
project(chunked LANGUAGES CXX DESCRIPTION "Runs a long CUDA kernel as many short launches")

include(CMakeDependentOption)
option(CHUNKED_BUILD_EXAMPLES "Build the examples" ${PROJECT_IS_TOP_LEVEL})
option(CHUNKED_BUILD_TESTS "Build the tests, if Catch2 v3 and zlib are found"
       ${PROJECT_IS_TOP_LEVEL})
option(CHUNKED_BUILD_BENCHMARKS "Build the benchmarks" OFF)
option(CHUNKED_INSTALL "Let `cmake --install` install the library" ${PROJECT_IS_TOP_LEVEL})
cmake_dependent_option(CHUNKED_BUILD_LAUNCHER "Build the command chunked-run" ${PROJECT_IS_TOP_LEVEL}
                       LINUX OFF)

set(chunked_oldest_toolkit 12.0)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The build type" FORCE)
endif()

if(CHUNKED_BUILD_EXAMPLES OR CHUNKED_BUILD_TESTS OR CHUNKED_BUILD_BENCHMARKS)
  include(cmake/dependencies.cmake)
  include(cmake/own_targets.cmake)
endif()

find_package(CUDAToolkit ${chunked_oldest_toolkit} REQUIRED)
find_package(Threads REQUIRED)

# CUDA::toolkit is the headers alone: the user's project chooses the static or the shared runtime.
# NVTX loads a profiler with dlopen.
add_library(chunked INTERFACE)
add_library(chunked::chunked ALIAS chunked)
target_include_directories(chunked INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
target_link_libraries(chunked INTERFACE CUDA::toolkit Threads::Threads ${CMAKE_DL_LIBS})
# Asking for a language that the user's target has not enabled would fail its configuration.
target_compile_features(chunked INTERFACE $<$<BOOL:$<CXX_COMPILER_ID>>:cxx_std_17>
                                          $<$<BOOL:$<CUDA_COMPILER_ID>>:cuda_std_17>)

include(cmake/compiled_target.cmake)

if(CHUNKED_BUILD_LAUNCHER AND CUDAToolkit_VERSION VERSION_LESS 12.4)
  message(STATUS "The toolkit is older than CUDA 12.4, so no chunked-run.")
elseif(CHUNKED_BUILD_LAUNCHER)
  add_subdirectory(tools/run)
endif()

if(CHUNKED_INSTALL)
  include(cmake/install.cmake)
endif()

# The tests and the benchmarks run the protein search.
if(CHUNKED_BUILD_EXAMPLES OR CHUNKED_BUILD_TESTS OR CHUNKED_BUILD_BENCHMARKS)
  add_subdirectory(examples)
endif()

if(CHUNKED_BUILD_TESTS AND NOT ZLIB_FOUND)
  message(STATUS "No zlib, so no tests. `cmake -P cmake/test.cmake` installs it.")
elseif(CHUNKED_BUILD_TESTS AND Catch2_FOUND)
  enable_testing()
  add_subdirectory(tests)
elseif(CHUNKED_BUILD_TESTS)
  message(STATUS "No Catch2 v3, so no tests. `cmake -P cmake/test.cmake` installs it.")
endif()

if(CHUNKED_BUILD_BENCHMARKS)
  add_subdirectory(bench)
endif()
