# `cpack` makes berth, libberth0, libberth-dev and python3-berth.
# Debian keeps libraries in the multiarch directory, whatever directory `cmake --install` would use for another prefix.
berth_install_libraries(lib/${CMAKE_LIBRARY_ARCHITECTURE} deb_runtime deb_development EXCLUDE_FROM_ALL)
install(DIRECTORY tools/bindings/python/berth DESTINATION lib/python3/dist-packages COMPONENT deb_python EXCLUDE_FROM_ALL
        PATTERN __pycache__ EXCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/doc/python3-berth RENAME copyright COMPONENT deb_python
        EXCLUDE_FROM_ALL)
set(CPACK_COMPONENTS_ALL deb_runtime deb_development deb_python)
if(TARGET berth_program)
  list(APPEND CPACK_COMPONENTS_ALL program)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The berth project" CACHE STRING "The packages' maintainer")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

set(CPACK_DEBIAN_PROGRAM_PACKAGE_NAME berth)
set(CPACK_DEBIAN_PROGRAM_PACKAGE_SECTION admin)
set(CPACK_DEBIAN_PROGRAM_DESCRIPTION "The program, which schedules manifests and looks after stores.")
if(BERTH_WITH_HTTP)
  # It is loaded on demand, so dpkg-shlibdeps does not see it.
  set(CPACK_DEBIAN_PROGRAM_PACKAGE_DEPENDS "libcurl4 (>= 7.80)")
endif()

set(CPACK_DEBIAN_DEB_RUNTIME_PACKAGE_NAME libberth0)
set(CPACK_DEBIAN_DEB_RUNTIME_PACKAGE_SECTION libs)
set(CPACK_DEBIAN_DEB_RUNTIME_DESCRIPTION "The shared library, with the C API.")
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")

set(CPACK_DEBIAN_DEB_DEVELOPMENT_PACKAGE_NAME libberth-dev)
set(CPACK_DEBIAN_DEB_DEVELOPMENT_PACKAGE_SECTION libdevel)
set(CPACK_DEBIAN_DEB_DEVELOPMENT_DESCRIPTION "Headers, the C++ library, CMake and pkg-config files, and an example.")
# The CMake packages of RocksDB and FlatBuffers need more than their Debian packages depend on.
set(CPACK_DEBIAN_DEB_DEVELOPMENT_PACKAGE_DEPENDS "libberth0 (= ${berth_VERSION})"
    libabsl-dev libflatbuffers-dev flatbuffers-compiler libsimdjson-dev libyaml-dev libre2-dev pkg-config
    librocksdb-dev libgflags-dev libsnappy-dev liblz4-dev libzstd-dev libbz2-dev zlib1g-dev)
list(JOIN CPACK_DEBIAN_DEB_DEVELOPMENT_PACKAGE_DEPENDS ", " CPACK_DEBIAN_DEB_DEVELOPMENT_PACKAGE_DEPENDS)

set(CPACK_DEBIAN_DEB_PYTHON_PACKAGE_NAME python3-berth)
set(CPACK_DEBIAN_DEB_PYTHON_PACKAGE_SECTION python)
set(CPACK_DEBIAN_DEB_PYTHON_PACKAGE_ARCHITECTURE all)
set(CPACK_DEBIAN_DEB_PYTHON_PACKAGE_SHLIBDEPS OFF)
set(CPACK_DEBIAN_DEB_PYTHON_DESCRIPTION "The Python package.")
set(CPACK_DEBIAN_DEB_PYTHON_PACKAGE_DEPENDS "python3 (>= 3.11), libberth0 (>= ${berth_VERSION})")

include(CPack)
