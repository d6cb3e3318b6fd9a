# What the scripts that are run with `cmake -P` share.

cmake_path(GET CMAKE_CURRENT_LIST_DIR PARENT_PATH source_dir)
set(build_dir "${source_dir}/build")
cmake_host_system_information(RESULT cores QUERY NUMBER_OF_LOGICAL_CORES)
include("${CMAKE_CURRENT_LIST_DIR}/conda_install.cmake")

function(run)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" "" "")
  execute_process(COMMAND ${arg_UNPARSED_ARGUMENTS} WORKING_DIRECTORY "${source_dir}"
                  COMMAND_ERROR_IS_FATAL ANY)
endfunction()

# Builds <target>, installing those of <dependencies> that are missing. Further arguments, and any
# -DCHUNKED_... or -DCMAKE_... before -P, go to the configure step.
function(build target dependencies)
  set(settings ${ARGN})
  foreach(index RANGE ${CMAKE_ARGC})
    if("${CMAKE_ARGV${index}}" MATCHES "^-D(CHUNKED|CMAKE)_")
      string(REPLACE ";" "\\;" setting "${CMAKE_ARGV${index}}")
      list(APPEND settings "${setting}")
    endif()
  endforeach()

  find_program(make NAMES make gmake NO_CACHE)
  if(CMAKE_HOST_UNIX AND NOT make AND NOT EXISTS "${build_dir}/CMakeCache.txt")
    find_program(ninja ninja PATHS "${build_dir}/deps/ninja/bin" NO_CACHE)
    if(NOT ninja)
      chunked_conda_install("${build_dir}/deps" ninja ninja)
      set(ninja "${build_dir}/deps/ninja/bin/ninja")
    endif()
    list(APPEND settings -GNinja "-DCMAKE_MAKE_PROGRAM=${ninja}")
  endif()

  run("${CMAKE_COMMAND}" -S "${source_dir}" -B "${build_dir}" "-DCHUNKED_DOWNLOAD=${dependencies}"
      ${settings})
  run("${CMAKE_COMMAND}" --build "${build_dir}" --target ${target} --parallel ${cores})
endfunction()
