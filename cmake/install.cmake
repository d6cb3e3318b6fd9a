# What `cmake --install` and CPack deliver: the headers, the CMake package and the single file.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

file(STRINGS "${PROJECT_SOURCE_DIR}/include/chunked/version.hpp" version REGEX "^#define")
list(TRANSFORM version REPLACE ".* " "")
list(JOIN version "." version)

set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/chunked")

install(DIRECTORY "${PROJECT_SOURCE_DIR}/include/chunked" DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS chunked EXPORT chunked-targets INCLUDES DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(EXPORT chunked-targets NAMESPACE chunked:: DESTINATION "${package_dir}")
# For a project that exports, from its build folder, a target that links this one.
export(EXPORT chunked-targets NAMESPACE chunked:: FILE "${PROJECT_BINARY_DIR}/chunked-targets.cmake")

configure_file("${CMAKE_CURRENT_LIST_DIR}/chunked-config.cmake.in" chunked-config.cmake @ONLY)
# Every release keeps the interface of those before it.
write_basic_package_version_file(chunked-config-version.cmake VERSION ${version}
                                 COMPATIBILITY AnyNewerVersion ARCH_INDEPENDENT)
# The build folder is a package too.
foreach(file compiled_target.cmake engine.cpp)
  configure_file("${CMAKE_CURRENT_LIST_DIR}/${file}" ${file} COPYONLY)
  install(FILES "${PROJECT_BINARY_DIR}/${file}" DESTINATION "${package_dir}")
endforeach()
install(FILES "${PROJECT_BINARY_DIR}/chunked-config.cmake"
              "${PROJECT_BINARY_DIR}/chunked-config-version.cmake"
        DESTINATION "${package_dir}")

install(CODE "execute_process(
  COMMAND \"${CMAKE_COMMAND}\" \"-DOUTPUT=${PROJECT_BINARY_DIR}/chunked.cuh\"
          -P \"${CMAKE_CURRENT_LIST_DIR}/single_header.cmake\"
  COMMAND_ERROR_IS_FATAL ANY)")
install(FILES "${PROJECT_BINARY_DIR}/chunked.cuh" DESTINATION "${CMAKE_INSTALL_DATADIR}/chunked")
install(FILES "${PROJECT_SOURCE_DIR}/README.md" DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/chunked")
# The manual links to the examples.
install(DIRECTORY "${PROJECT_SOURCE_DIR}/docs" "${PROJECT_SOURCE_DIR}/examples"
        DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/chunked")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ ZIP)
  set(CPACK_PACKAGE_VERSION ${version})
  set(CPACK_PACKAGE_FILE_NAME chunked-${version})
  include(CPack)
endif()
