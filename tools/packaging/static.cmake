# berth_static: the program, stripped, and with no shared library at all. tools/packaging/build-static makes it.
# The dependencies' CMake targets are shared libraries, so their archives are named here for the linker to find.
pkg_check_modules(berth_abseil REQUIRED ${abseil_modules})
add_executable(berth_static EXCLUDE_FROM_ALL ${berth_SOURCE_DIR}/tools/cli/main.cc)
berth_configure(berth_static)
foreach(archive berth_cli berth_extender berth_http berth_page berth_record_json berth_output berth_metrics berth)
  add_dependencies(berth_static ${archive})
  target_link_libraries(berth_static PRIVATE $<TARGET_FILE:${archive}>)
endforeach()
list(JOIN berth_abseil_LIBRARIES , abseil)
target_link_libraries(berth_static PRIVATE "$<LINK_GROUP:RESCAN,${abseil}>"
                      flatbuffers simdjson yaml re2 rocksdb snappy lz4 zstd bz2 z)
target_link_options(berth_static PRIVATE -static -s LINKER:--gc-sections)
set_target_properties(berth_static PROPERTIES OUTPUT_NAME berth-static RUNTIME_OUTPUT_DIRECTORY ${berth_BINARY_DIR})
