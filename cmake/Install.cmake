# What `cmake --install` and CPack put in place: libraries, headers, the command, and the files
# that find_package and pkg-config read.

include(CMakePackageConfigHelpers)
set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/foveal)

install(TARGETS foveal EXPORT foveal)
install(EXPORT foveal NAMESPACE foveal:: FILE foveal-targets.cmake DESTINATION ${package_folder})
install(DIRECTORY include/foveal TYPE INCLUDE)
install(FILES LICENSE TYPE DOC)
include(Licences)
foveal_install_licences(${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY examples/settings DESTINATION ${CMAKE_INSTALL_DATADIR}/foveal)

configure_package_config_file(cmake/foveal-config.cmake.in foveal-config.cmake INSTALL_DESTINATION ${package_folder})
write_basic_package_version_file(foveal-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${PROJECT_BINARY_DIR}/foveal-config.cmake ${PROJECT_BINARY_DIR}/foveal-config-version.cmake
        cmake/Findexif.cmake DESTINATION ${package_folder})

# A static library's needs are its users' needs too, so they go in Libs.
function(foveal_pkg_config name library requires static_needs)
  if(FOVEAL_SHARED)
    set(static_needs "")
  endif()
  file(RELATIVE_PATH to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  configure_file(cmake/foveal.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
foveal_pkg_config(foveal foveal "" "-lfmt -ldl -pthread")

if(FOVEAL_IO)
  install(TARGETS foveal_io EXPORT foveal)
  set_target_properties(foveal_io PROPERTIES INSTALL_RPATH "$ORIGIN")
  foveal_pkg_config(foveal-io foveal_io foveal "-ljpeg -lpng -lexif")
endif()
if(TARGET foveal_cli)
  install(TARGETS foveal_cli)
  file(RELATIVE_PATH to_libraries ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
  set_target_properties(foveal_cli PROPERTIES INSTALL_RPATH "$ORIGIN/${to_libraries}")
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Foveal developers")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS ocl-icd-libopencl1)
if(NOT FOVEAL_SHARED)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libfmt-dev, libjpeg-dev, libpng-dev, libexif-dev")
endif()
include(CPack)
