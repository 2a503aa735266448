# berth_static: the program, stripped, and with no shared library at all. tools/packaging/build-static makes it.
# The dependencies' CMake targets are shared libraries, so their archives are named here for the linker to find.
pkg_check_modules(berth_abseil REQUIRED ${abseil_modules})
berth_program(berth_static EXCLUDE_FROM_ALL)
list(JOIN berth_abseil_LIBRARIES , abseil)
target_link_libraries(berth_static PRIVATE "$<LINK_GROUP:RESCAN,${abseil}>"
                      flatbuffers simdjson yaml re2 rocksdb snappy lz4 zstd bz2 z)
target_link_options(berth_static PRIVATE -static -s)
set_target_properties(berth_static PROPERTIES OUTPUT_NAME berth-static)
