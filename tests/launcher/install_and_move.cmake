# Installs the BUILD folder's configuration CONFIG, and moves the result to PREFIX. It also checks
# that the package has the command.

cmake_minimum_required(VERSION 3.25)

set(work "${BUILD}/tests/launcher/installing")
file(REMOVE_RECURSE "${work}" "${PREFIX}")
execute_process(COMMAND "${CMAKE_COMMAND}" --install "${BUILD}" --config "${CONFIG}" --prefix
                        "${work}/first" OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
file(RENAME "${work}/first" "${PREFIX}")

# Under a Makefile generator, CPack would first build everything while other tests use it.
execute_process(COMMAND "${CMAKE_CPACK_COMMAND}" --config "${BUILD}/CPackConfig.cmake" -C "${CONFIG}"
                        -G TGZ -B "${work}" -D CPACK_CMAKE_GENERATOR=Ninja
                OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
file(GLOB archive "${work}/chunked-*.tar.gz")
file(ARCHIVE_EXTRACT INPUT "${archive}" DESTINATION "${work}/unpacked")
file(GLOB command "${work}/unpacked/*/bin/chunked-run")
execute_process(COMMAND "${command}" -- true COMMAND_ERROR_IS_FATAL ANY)
file(REMOVE_RECURSE "${work}")
