# Fails if a header gives the host pass another party's header that the device pass lacks. A user's
# #if on one of its macros would then silently give the two passes different code. COMMAND lists the
# files that the header includes.

function(list_included result)
  execute_process(COMMAND ${COMMAND} ${ARGN} OUTPUT_VARIABLE files COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "/[^ \n]+" files "${files}")
  list(FILTER files EXCLUDE REGEX "/chunked/")
  set(${result} ${files} PARENT_SCOPE)
endfunction()

list_included(on_host)
list_included(on_device -D__CUDA_ARCH__=900)
if(NOT on_host MATCHES "/condition_variable")
  message(FATAL_ERROR "This is no list of the engine's headers: ${on_host}")
endif()
list(REMOVE_ITEM on_host ${on_device})
if(on_host)
  message(FATAL_ERROR "system_headers.hpp lacks what brings these: ${on_host}")
endif()
