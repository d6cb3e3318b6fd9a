# chunked-run, and the library that it preloads. Neither needs nvcc or links any part of CUDA.

include(GNUInstallDirs)

add_library(chunked_preload MODULE hooks/dlsym.cpp hooks/exports.cpp system/runtime_on_driver.cpp)
target_link_libraries(chunked_preload PRIVATE chunked::compiled)
target_compile_options(chunked_preload PRIVATE -ftls-model=initial-exec)
set_source_files_properties(hooks/dlsym.cpp PROPERTIES COMPILE_OPTIONS "-O2;-foptimize-sibling-calls")
# It comes before the program's libraries, so a shared libstdc++ would displace a newer one that the
# program brings, as conda's Python does.
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/hooks/exports.map")
target_link_options(chunked_preload PRIVATE -static-libstdc++ -static-libgcc
                    "LINKER:--version-script=${exports}" LINKER:-Bsymbolic,-z,defs,--gc-sections)

add_executable(chunked-run main.cpp)
target_link_libraries(chunked-run PRIVATE chunked::chunked)
add_dependencies(chunked-run chunked_preload)

# The command finds the library by the same relative path in the build folder and in any prefix.
set(library_dir "${CMAKE_INSTALL_LIBDIR}/chunked")
file(RELATIVE_PATH to_library "${CMAKE_INSTALL_FULL_BINDIR}" "${CMAKE_INSTALL_FULL_LIBDIR}/chunked")
set(command_dir "${PROJECT_BINARY_DIR}/bin")
target_compile_definitions(chunked-run PRIVATE CHUNKED_RUN_LIBRARY="${to_library}/libchunked-run.so")
set_target_properties(chunked-run PROPERTIES RUNTIME_OUTPUT_DIRECTORY "$<1:${command_dir}>")
set_target_properties(chunked_preload PROPERTIES OUTPUT_NAME chunked-run LINK_DEPENDS "${exports}"
                      LIBRARY_OUTPUT_DIRECTORY "$<1:${command_dir}/${to_library}>")
foreach(target chunked-run chunked_preload)
  target_include_directories(${target} PRIVATE .)
endforeach()

if(CHUNKED_INSTALL)
  # The headers can be installed with no build.
  install(TARGETS chunked-run DESTINATION "${CMAKE_INSTALL_BINDIR}" OPTIONAL)
  install(TARGETS chunked_preload DESTINATION "${library_dir}" OPTIONAL)
  install(CODE "if(NOT EXISTS \"$<TARGET_FILE:chunked-run>\")
    message(STATUS \"chunked-run is left out, because it has not been built.\")
  endif()")
endif()
