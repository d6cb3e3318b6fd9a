# Finds what the examples, tests and benchmarks need. It downloads only what is both missing and
# listed in CHUNKED_DOWNLOAD (cuda, oldest_cuda, catch2, benchmark, zlib, png), which holds for one
# configure run.

include("${CMAKE_CURRENT_LIST_DIR}/conda_install.cmake")

set(chunked_downloadable "${CHUNKED_DOWNLOAD}")
unset(CHUNKED_DOWNLOAD CACHE)
set(chunked_deps "${PROJECT_BINARY_DIR}/deps")

function(chunked_install_cuda name version)
  chunked_conda_install("${chunked_deps}" ${name} cuda-version=${version} cuda-nvcc-impl=${version}
                        cuda-cudart-dev=${version} ${ARGN})
endfunction()

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  find_program(chunked_nvcc nvcc NO_CACHE
               PATHS ENV CUDA_PATH ENV CUDA_HOME /usr/local/cuda "${chunked_deps}/cuda"
               PATH_SUFFIXES bin)
  if(NOT chunked_nvcc AND "cuda" IN_LIST chunked_downloadable)
    # The last toolkit whose programs run on Maxwell to Blackwell, and on drivers from 525 up.
    chunked_install_cuda(cuda 12.9 cuda-cupti-dev=12.9 cuda-nvrtc-dev=12.9 libcurand-dev
                         cuda-driver-dev=12.9 libnvjitlink=12.9)
    set(chunked_nvcc "${chunked_deps}/cuda/bin/nvcc")
  endif()
  if(NOT chunked_nvcc)
    message(FATAL_ERROR "No CUDA compiler was found. Set CMAKE_CUDA_COMPILER, or run "
                        "`cmake -P cmake/demo.cmake`, which installs one into the build folder.")
  endif()
  set(CMAKE_CUDA_COMPILER "${chunked_nvcc}" CACHE FILEPATH "The CUDA compiler" FORCE)
endif()

# Sets <package>_FOUND, installing the package as <name> if that is allowed.
macro(chunked_find_package package version name)
  find_package(${package} ${version} CONFIG QUIET PATHS "${chunked_deps}/${name}")
  if(NOT ${package}_FOUND AND "${name}" IN_LIST chunked_downloadable)
    chunked_conda_install("${chunked_deps}" ${name} --no-deps ${ARGN})
    find_package(${package} ${version} CONFIG REQUIRED PATHS "${chunked_deps}/${name}")
  endif()
endmacro()

find_package(Threads REQUIRED)
set(MPI_CXX_SKIP_MPICXX ON CACHE BOOL "Leave out the C++ bindings, which MPI 3 has removed")
find_package(MPI 2.0 QUIET COMPONENTS CXX) # MS-MPI says 2.0, and has the calls of 3.0 that we use.
if(CHUNKED_BUILD_TESTS)
  # Later builds of Catch2 on conda-forge crash or do not link with g++ 12.
  chunked_find_package(Catch2 3 catch2 catch2=3.6.0)
  set(CHUNKED_OLDEST_NVCC "" CACHE FILEPATH "The nvcc of CUDA ${chunked_oldest_toolkit}, for tests")
  if(NOT CHUNKED_OLDEST_NVCC AND "oldest_cuda" IN_LIST chunked_downloadable)
    chunked_install_cuda(oldest_cuda ${chunked_oldest_toolkit})
    set_property(CACHE CHUNKED_OLDEST_NVCC PROPERTY VALUE "${chunked_deps}/oldest_cuda/bin/nvcc")
  endif()
endif()
# On Windows, conda puts a package under Library.
list(APPEND CMAKE_PREFIX_PATH "${chunked_deps}/zlib" "${chunked_deps}/zlib/Library")
find_package(ZLIB QUIET)
if(NOT ZLIB_FOUND AND "zlib" IN_LIST chunked_downloadable)
  chunked_conda_install("${chunked_deps}" zlib --no-deps zlib libzlib)
  # Windows would not find the DLL there.
  set(ZLIB_USE_STATIC_LIBS ON CACHE BOOL "Link zlib statically")
  find_package(ZLIB REQUIRED)
endif()
list(APPEND CMAKE_PREFIX_PATH "${chunked_deps}/png")
find_package(PNG 1.6 QUIET)
if(NOT PNG_FOUND AND "png" IN_LIST chunked_downloadable)
  chunked_conda_install("${chunked_deps}" png libpng zlib)
  find_package(PNG 1.6 REQUIRED)
endif()
if(CHUNKED_BUILD_BENCHMARKS)
  chunked_find_package(benchmark 1.7 benchmark benchmark=1.8.4)
  if(NOT benchmark_FOUND)
    message(FATAL_ERROR "The benchmarks need Google Benchmark. Install it, or configure with "
                        "-DCHUNKED_DOWNLOAD=benchmark.")
  endif()
  if(NOT ZLIB_FOUND)
    message(FATAL_ERROR "The benchmarks run the protein search, which needs zlib. Install it, or "
                        "configure with -DCHUNKED_DOWNLOAD=zlib.")
  endif()
endif()
