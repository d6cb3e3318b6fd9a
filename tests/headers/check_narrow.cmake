# Fails if a header brings what it promises to leave out. COMMAND lists the files that it includes,
# and UNWANTED is a regular expression for those files.

execute_process(COMMAND ${COMMAND} OUTPUT_VARIABLE included COMMAND_ERROR_IS_FATAL ANY)
if(NOT included MATCHES "chunked/detail/config.hpp")
  message(FATAL_ERROR "This is no list of the library's headers:\n${included}")
endif()
string(REGEX MATCHALL "${UNWANTED}" found "${included}")
if(found)
  message(FATAL_ERROR "It includes ${found}")
endif()
