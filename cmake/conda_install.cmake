# chunked_conda_install(<folder> <name> <micromamba arguments>...)
#
# Installs packages from conda-forge into <folder>/<name>, and writes nowhere but under <folder>.

set(CHUNKED_MICROMAMBA_URL
    "https://github.com/mamba-org/micromamba-releases/releases/download/2.9.0-0/micromamba-linux-64"
    CACHE STRING "Where to get micromamba if it is needed and not on the PATH")
mark_as_advanced(CHUNKED_MICROMAMBA_URL)

function(chunked_get_micromamba folder result)
  find_program(micromamba micromamba PATHS "${folder}" NO_CACHE)
  if(NOT micromamba)
    cmake_host_system_information(RESULT processor QUERY OS_PLATFORM)
    if(NOT CMAKE_HOST_LINUX OR NOT processor STREQUAL "x86_64")
      message(FATAL_ERROR "A dependency is missing. Put micromamba on the PATH to have it "
                          "installed, or install it yourself: see docs/contributing.md.")
    endif()
    message(STATUS "Downloading ${CHUNKED_MICROMAMBA_URL}")
    set(download "${folder}/micromamba.part")
    file(DOWNLOAD "${CHUNKED_MICROMAMBA_URL}" "${download}" INACTIVITY_TIMEOUT 60 STATUS status)
    file(SHA256 "${download}" hash)
    if(NOT hash STREQUAL "366cd9cd8be14df1ab8ed50352a82111082a36686b2d389fdb79a92c3fafb3e3")
      file(REMOVE "${download}")
      message(FATAL_ERROR "The download failed or has the wrong checksum (status: ${status}). "
                          "Put micromamba on the PATH, or see docs/contributing.md.")
    endif()
    set(micromamba "${folder}/micromamba")
    file(CHMOD "${download}" PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
    file(RENAME "${download}" "${micromamba}")
  endif()
  set(${result} "${micromamba}" PARENT_SCOPE)
endfunction()

function(chunked_conda_install folder name)
  message(STATUS "Installing ${name} from conda-forge into ${folder}/${name}")
  file(MAKE_DIRECTORY "${folder}")
  chunked_get_micromamba("${folder}" micromamba)
  file(REMOVE_RECURSE "${folder}/${name}")
  execute_process(
    COMMAND "${CMAKE_COMMAND}" -E env "HOME=${folder}" "MAMBA_ROOT_PREFIX=${folder}/cache"
            "${micromamba}" create --yes --prefix "${folder}/${name}"
            --channel conda-forge --override-channels ${ARGN}
    RESULT_VARIABLE status OUTPUT_QUIET)
  if(NOT status EQUAL 0)
    file(REMOVE_RECURSE "${folder}/${name}")
    message(FATAL_ERROR "Could not install ${name}. Check the network, or install it yourself: "
                        "see docs/contributing.md.")
  endif()
endfunction()
