find_package(CLI11 REQUIRED)

berth_room(cli . COLD USES api base config extender json kube metrics output page record_json schema storage_repair
           storage_rocks target LINKS berth_runtime)
target_link_libraries(berth_cli PRIVATE CLI11::CLI11)
target_compile_definitions(berth_cli PRIVATE BERTH_VERSION="${berth_VERSION}")
set_source_files_properties(command_line.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

berth_program(berth_program)
# Abseil is some thirty shared libraries, and loading them takes a third of a short command's time. So the program has
# it linked in, where the Abseil in use has archives.
pkg_check_modules(berth_abseil QUIET ${abseil_modules})
cmake_path(SET abseil_package NORMALIZE "${berth_abseil_absl_statusor_LIBDIR}/cmake/absl")
if(absl_DIR STREQUAL abseil_package AND EXISTS "${berth_abseil_absl_statusor_LIBDIR}/libabsl_statusor.a")
  list(TRANSFORM berth_abseil_LIBRARIES REPLACE "^absl_.*" "${berth_abseil_absl_statusor_LIBDIR}/lib\\0.a"
       OUTPUT_VARIABLE archives)
  list(JOIN archives , archives)
  target_link_libraries(berth_program PRIVATE "$<LINK_GROUP:RESCAN,${archives}>")
endif()
# It needs a tenth of this library.
target_link_libraries(berth_program PRIVATE $<TARGET_NAME_IF_EXISTS:flatbuffers::flatbuffers> berth_cli)
# This takes about 0.3 MiB off the memory in use.
include(CheckLinkerFlag)
check_linker_flag(CXX LINKER:-z,pack-relative-relocs,--fatal-warnings BERTH_CAN_PACK_RELOCATIONS)
target_link_options(berth_program PRIVATE $<$<BOOL:${BERTH_CAN_PACK_RELOCATIONS}>:LINKER:-z,pack-relative-relocs>)
# The static RocksDB starts sooner and takes less memory than the shared one.
set_target_properties(berth_program PROPERTIES OUTPUT_NAME berth BERTH_STATIC_ROCKSDB ON)
