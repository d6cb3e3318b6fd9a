# Defines chunked::compiled, both in the checkout and for an installed package. The engine is built
# by the project that uses it, with that project's compiler and flags, and only if it is linked.

# A project may find the package in several directories, and add it in another.
if(TARGET chunked::compiled)
  return()
endif()

add_library(chunked_engine OBJECT EXCLUDE_FROM_ALL "${CMAKE_CURRENT_LIST_DIR}/engine.cpp")
target_link_libraries(chunked_engine PRIVATE chunked::chunked)
set_target_properties(chunked_engine PROPERTIES POSITION_INDEPENDENT_CODE ON)

# It is imported, so that a project can export a target that links it. Each program and shared
# library gets the object file, which unlike an archive comes before whichever CUDA runtime it links.
add_library(chunked::compiled INTERFACE IMPORTED GLOBAL)
target_compile_definitions(chunked::compiled INTERFACE CHUNKED_COMPILED)
target_link_libraries(chunked::compiled INTERFACE
                      chunked_engine $<TARGET_OBJECTS:chunked_engine> chunked::chunked)
