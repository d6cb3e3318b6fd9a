# Gets the library in one WAY, as a user outside its checkout would, then builds and runs project/.
# SOURCE is the checkout, WORK a folder to replace, and TOOLS the arguments that name the compilers.

cmake_minimum_required(VERSION 3.25)

function(run)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "")
  execute_process(COMMAND ${arg_UNPARSED_ARGUMENTS} WORKING_DIRECTORY "${WORK}"
                  COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# <mode> is the target to link. Further arguments go to the configure step.
function(use_library way origin languages mode)
  file(REMOVE_RECURSE "${WORK}/project/build")
  run("${CMAKE_COMMAND}" -S project -B project/build ${TOOLS} -DWAY=${way} "-DORIGIN=${origin}"
      "-DLANGUAGES=${languages}" -DWANTED_VERSION=1.0 -DMODE=${mode} ${ARGN})
  run("${CMAKE_COMMAND}" --build project/build --config Debug)
  # Only a multi-configuration generator uses the configuration, and makes a folder for it.
  find_program(consumer consumer PATHS "${WORK}/project/build" PATH_SUFFIXES Debug
               NO_DEFAULT_PATH NO_CACHE REQUIRED)
  run("${consumer}")

  file(GLOB_RECURSE engine "${WORK}/project/build/*engine.cpp.o")
  if(engine AND mode STREQUAL "chunked")
    message(FATAL_ERROR "A header-only project has built ${engine}.")
  endif()
  if("-DSHARED=ON" IN_LIST ARGN)
    cmake_path(REPLACE_FILENAME consumer libjobs.so OUTPUT_VARIABLE library)
    execute_process(COMMAND "${NM}" -DC --defined-only "${library}" OUTPUT_VARIABLE exported
                    COMMAND_ERROR_IS_FATAL ANY)
    if(NOT exported MATCHES launch_in_library OR exported MATCHES "${MODULE_LOCAL_NAMES}")
      message(FATAL_ERROR "The shared library exports ${CMAKE_MATCH_0}.")
    endif()
  endif()
endfunction()

# Whatever an installed library still needs of the checkout or the build is then gone.
# Packing would build the launcher, whose own tests see to its place in the package.
function(make_package)
  string(COMPARE NOTEQUAL "${WAY}" archive has_launcher)
  run("${CMAKE_COMMAND}" -S "${checkout}" -B package ${TOOLS} -DCHUNKED_BUILD_EXAMPLES=OFF
      -DCHUNKED_BUILD_TESTS=OFF -DCHUNKED_BUILD_LAUNCHER=${has_launcher})
  run(${ARGN})
  file(REMOVE_RECURSE "${checkout}" "${WORK}/package")
endfunction()

# The space is there to be tripped over.
set(checkout "${WORK}/a checkout")
set(prefix "${WORK}/a prefix")
file(REMOVE_RECURSE "${WORK}")
file(COPY "${CMAKE_CURRENT_LIST_DIR}/project" DESTINATION "${WORK}")
foreach(part CMakeLists.txt README.md bench cmake docs examples include tests tools)
  file(COPY "${SOURCE}/${part}" DESTINATION "${checkout}")
endforeach()

if(WAY STREQUAL "subdirectory_cxx")
  use_library(add_subdirectory "${checkout}" CXX chunked)
  run("${CMAKE_COMMAND}" -DEXPORTS=ON project/build)
elseif(WAY STREQUAL "subdirectory_cuda")
  use_library(add_subdirectory "${checkout}" CUDA compiled)
elseif(WAY STREQUAL "fetch")
  set(git git -C "${checkout}" -c user.name=test -c user.email= -c commit.gpgsign=false)
  run(${git} init --quiet --initial-branch=main)
  run(${git} add .)
  run(${git} commit --quiet --message=test)
  use_library(FetchContent "file://${checkout}" "CXX;CUDA" chunked -DSHARED=ON)
elseif(WAY STREQUAL "install")
  make_package("${CMAKE_COMMAND}" --install package --prefix "${prefix}")
  run("${CMAKE_COMMAND}" "-DROOT=${prefix}/share/doc/chunked" -P "${SOURCE}/tests/docs/check_links.cmake")
  use_library(find_package "${prefix}" CUDA compiled)
  file(RENAME "${prefix}" "${WORK}/moved")
  use_library(find_package "${WORK}/moved" "C;CUDA" chunked -DNARROW=ON)
  execute_process(COMMAND "${CMAKE_COMMAND}" -DWANTED_VERSION=99 "${WORK}/project/build"
                  OUTPUT_QUIET ERROR_VARIABLE refusal)
  if(NOT refusal MATCHES "requested[ \n]+version[ \n]+\"99\"")
    message(FATAL_ERROR "A request for a later version was not refused: ${refusal}")
  endif()
elseif(WAY STREQUAL "archive")
  make_package("${CMAKE_CPACK_COMMAND}" --config package/CPackConfig.cmake -B archives)
  file(GLOB archive "${WORK}/archives/chunked-*.tar.gz")
  file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${prefix}")
  use_library(find_package "${prefix}" "CXX;CUDA" compiled -DSHARED=ON)
elseif(WAY STREQUAL "single_file")
  make_package("${CMAKE_COMMAND}" --install package --prefix "${prefix}")
  file(COPY "${prefix}/share/chunked/chunked.cuh" DESTINATION "${WORK}/project")
  file(REMOVE_RECURSE "${prefix}")
  run("${NVCC}" -std=c++17 -Werror all-warnings -DCOPIED_SINGLE_FILE project/sliced_kernel.cu
      -o consumer)
  run("${WORK}/consumer")
  # A project's plain C++ files may include it too.
  list(TRANSFORM CUDA_INCLUDES PREPEND -isystem)
  run("${CXX}" -std=c++17 -fsyntax-only ${CUDA_INCLUDES} -DCOPIED_SINGLE_FILE project/cpu_job.cpp)
elseif(WAY STREQUAL "one_line")
  file(WRITE "${WORK}/engine.cpp" "#include <chunked/engine.hpp>\n")
  list(TRANSFORM CUDA_INCLUDES PREPEND -isystem)
  run("${CXX}" -std=c++17 "-I${checkout}/include" ${CUDA_INCLUDES} -c engine.cpp)
  run("${NVCC}" -std=c++17 -Werror all-warnings -DCHUNKED_COMPILED "-I${checkout}/include"
      project/narrow_headers.cu engine.o -o consumer)
  run("${WORK}/consumer")
else()
  message(FATAL_ERROR "There is no way ${WAY}.")
endif()
