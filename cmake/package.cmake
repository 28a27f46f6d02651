# Installs the program and the library, for find_package(manychain). The installed tree can be moved.
include(CMakePackageConfigHelpers)

file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
set_target_properties(${MANYCHAIN_PROGRAMS} PROPERTIES INSTALL_RPATH "$ORIGIN/${bin_to_lib};$ORIGIN/../lib")
# A run path that CMake will rewrite at install ends in an empty entry, which loads libraries from the current directory.
set_target_properties(manychain ${MANYCHAIN_PROGRAMS} PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${MANYCHAIN_PROGRAMS})
install(TARGETS manychain EXPORT manychain RUNTIME_DEPENDENCY_SET libraries)
install(DIRECTORY host/include/manychain TYPE INCLUDE)

set(package_directory ${CMAKE_INSTALL_LIBDIR}/cmake/manychain)
install(EXPORT manychain NAMESPACE manychain:: FILE manychain-config.cmake DESTINATION ${package_directory})
write_basic_package_version_file(manychain-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/manychain-config-version.cmake DESTINATION ${package_directory})
