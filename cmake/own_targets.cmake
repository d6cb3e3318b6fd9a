# Settings for the project's own programs. None of them reaches a user of the library.

set(chunked_chooses_architectures OFF)
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(chunked_chooses_architectures ON)
endif()
enable_language(CUDA)
if(chunked_chooses_architectures)
  # This machine's GPU. Without one: Hopper, and PTX that any card from Turing on can run.
  set(chunked_architectures "75-virtual;90-real")
  if(CMAKE_CUDA_ARCHITECTURES_NATIVE MATCHES "^[0-9]")
    set(chunked_architectures native)
  endif()
  set(CMAKE_CUDA_ARCHITECTURES "${chunked_architectures}" CACHE STRING "CUDA architectures" FORCE)
endif()

# For clang. The compiler's own path does not lead to the toolkit: nvcc may be a wrapper script.
set(CHUNKED_TOOLKIT_ROOT "${CMAKE_CUDA_COMPILER_TOOLKIT_ROOT}" CACHE INTERNAL "")

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CUDA_STANDARD 17)

# The target that they link to get the library.
option(CHUNKED_BUILD_HEADER_ONLY "Build the project's own programs without chunked::compiled" OFF)
set(chunked_library chunked::compiled)
if(CHUNKED_BUILD_HEADER_ONLY)
  set(chunked_library chunked::chunked)
endif()

option(CHUNKED_WARNINGS_AS_ERRORS "Fail the project's own build on a compiler warning" OFF)
set(CMAKE_COMPILE_WARNING_AS_ERROR ${CHUNKED_WARNINGS_AS_ERRORS})

if(NOT MSVC)
  add_compile_options(
    "$<$<COMPILE_LANGUAGE:CXX>:-Wall;-Wextra;-Wconversion;-Wshadow;-Wpedantic>"
    "$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=-Wall,-Wextra,-Wconversion,-Wshadow>")
  if(CHUNKED_WARNINGS_AS_ERRORS)
    add_compile_options("$<$<COMPILE_LANG_AND_ID:CUDA,NVIDIA>:-Xcompiler=-Werror>")
  endif()
endif()

# chunked_embed_ptx(<target>)
# Gives a target whose kernels have no slice the PTX that chunked_launch needs: that of each
# architecture for which the target has machine code. `native` and NN-real alone would have none.
function(chunked_embed_ptx target)
  get_target_property(architectures ${target} CUDA_ARCHITECTURES)
  if(architectures STREQUAL "native")
    set(architectures ${CMAKE_CUDA_ARCHITECTURES_NATIVE})
  elseif(architectures STREQUAL "all")
    set(architectures ${CMAKE_CUDA_ARCHITECTURES_ALL})
  elseif(architectures STREQUAL "all-major")
    set(architectures ${CMAKE_CUDA_ARCHITECTURES_ALL_MAJOR})
  endif()
  if(architectures MATCHES "^[0-9]")
    list(TRANSFORM architectures REPLACE "-real$" "")
    list(REMOVE_DUPLICATES architectures)
    set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES "${architectures}")
  endif()
endfunction()

# chunked_join_sources(<target> <file>... [OPTIONS <compile option>...])
# Compiles some sources of a target, all C++ or all CUDA, as one, so their file-local names must
# differ. For a small source, the compiler spends most of its time on the library's code. A target
# may have several such groups. UNITY_BUILD covers CUDA only from CMake 3.31.
function(chunked_join_sources target)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" OPTIONS)
  cmake_path(GET ARGV1 FILENAME first)
  set(joined "${CMAKE_CURRENT_BINARY_DIR}/${target}_from_${first}")
  list(TRANSFORM arg_UNPARSED_ARGUMENTS REPLACE ".+"
       "#include \"${CMAKE_CURRENT_SOURCE_DIR}/\\0\"  // NOLINT(bugprone-suspicious-include)\n"
       OUTPUT_VARIABLE lines)
  string(JOIN "" text ${lines})
  file(CONFIGURE OUTPUT "${joined}" CONTENT "${text}" @ONLY)
  target_sources(${target} PRIVATE "${joined}")
  set_source_files_properties("${joined}" PROPERTIES COMPILE_OPTIONS "${arg_OPTIONS}")
endfunction()
