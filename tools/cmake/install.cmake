# Three components, which are also the three Debian packages: program, runtime (libberth.so.0) and development.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(packaging ${berth_SOURCE_DIR}/tools/packaging)
set(config_dir ${CMAKE_INSTALL_LIBDIR}/cmake/berth)

install(TARGETS berth berth_c EXPORT berth
        LIBRARY COMPONENT runtime NAMELINK_COMPONENT development
        ARCHIVE COMPONENT development
        INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY engine/include/berth TYPE INCLUDE COMPONENT development)
install(EXPORT berth NAMESPACE berth:: FILE berth-targets.cmake DESTINATION ${config_dir} COMPONENT development)
write_basic_package_version_file(berth-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${packaging}/berth-config.cmake ${berth_BINARY_DIR}/berth-config-version.cmake
        DESTINATION ${config_dir} COMPONENT development)

# Paths are relative to the .pc file, so that a prefix can be moved, or chosen at install time.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN abseil_modules " " pc_abseil)
foreach(module berth berth++)
  configure_file(${packaging}/${module}.pc.in ${module}.pc @ONLY)
  install(FILES ${berth_BINARY_DIR}/${module}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig COMPONENT development)
endforeach()

# Debian looks for a package's licence under the package's name.
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/libberth0 RENAME copyright COMPONENT runtime)
set(development_docs ${CMAKE_INSTALL_DATAROOTDIR}/doc/libberth-dev)
install(FILES LICENSE DESTINATION ${development_docs} RENAME copyright COMPONENT development)
install(DIRECTORY tools/example DESTINATION ${development_docs} COMPONENT development)

if(TARGET berth_program)
  install(TARGETS berth_program RUNTIME COMPONENT program)
  install(FILES LICENSE TYPE DOC RENAME copyright COMPONENT program)
  install(DIRECTORY docs/ TYPE DOC COMPONENT program)
  install(FILES tools/kube/berth.yaml DESTINATION ${CMAKE_INSTALL_DATADIR}/berth COMPONENT program)
  install(FILES ${packaging}/berth.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT program)
  install(FILES ${packaging}/completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
          RENAME berth COMPONENT program)
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(${packaging}/deb.cmake)
endif()
