# Three components: program, runtime (libberth.so.0) and development.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(packaging ${berth_SOURCE_DIR}/tools/packaging)
write_basic_package_version_file(berth-config-version.cmake COMPATIBILITY SameMajorVersion)
list(JOIN abseil_modules " " pc_abseil)

# berth_install_libraries(libdir runtime development [EXCLUDE_FROM_ALL]): the rules for the two components so named.
function(berth_install_libraries libdir runtime development)
  set(in_runtime COMPONENT ${runtime} ${ARGN})
  set(in_development COMPONENT ${development} ${ARGN})
  set(config_dir ${libdir}/cmake/berth)
  install(TARGETS berth berth_c EXPORT berth_${development}
          LIBRARY DESTINATION ${libdir} ${in_runtime} NAMELINK_COMPONENT ${development}
          ARCHIVE DESTINATION ${libdir} ${in_development}
          INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(DIRECTORY engine/include/berth TYPE INCLUDE ${in_development})
  install(EXPORT berth_${development} NAMESPACE berth:: FILE berth-targets.cmake DESTINATION ${config_dir}
          ${in_development})
  install(FILES ${packaging}/berth-config.cmake ${berth_BINARY_DIR}/berth-config-version.cmake
          DESTINATION ${config_dir} ${in_development})

  # Paths are relative to the .pc file, so that a prefix can be moved, or chosen at install time.
  cmake_path(ABSOLUTE_PATH libdir BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE full_libdir)
  file(RELATIVE_PATH pc_to_include ${full_libdir}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
  foreach(module berth berth++)
    configure_file(${packaging}/${module}.pc.in ${development}/${module}.pc @ONLY)
    install(FILES ${berth_BINARY_DIR}/${development}/${module}.pc DESTINATION ${libdir}/pkgconfig ${in_development})
  endforeach()

  # Debian looks for a package's licence under the package's name.
  install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/libberth0 RENAME copyright ${in_runtime})
  set(development_docs ${CMAKE_INSTALL_DATAROOTDIR}/doc/libberth-dev)
  install(FILES LICENSE DESTINATION ${development_docs} RENAME copyright ${in_development})
  install(DIRECTORY tools/example DESTINATION ${development_docs} ${in_development})
endfunction()

berth_install_libraries(${CMAKE_INSTALL_LIBDIR} runtime development)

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
