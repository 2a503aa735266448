find_package(CLI11 REQUIRED)

berth_room(cli . COLD USES api base config extender json kube metrics output page record_json schema storage_repair
           storage_rocks target LINKS berth_runtime)
target_link_libraries(berth_cli PRIVATE CLI11::CLI11)
target_compile_definitions(berth_cli PRIVATE BERTH_VERSION="${berth_VERSION}")
set_source_files_properties(command_line.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(berth_program main.cc)
# The linker keeps the first copy of an inline function, which should not be that of a room that is built for size.
foreach(room state cluster lifecycle intake json)
  target_sources(berth_program PRIVATE $<TARGET_OBJECTS:berth_${room}>)
endforeach()
berth_configure(berth_program)
target_link_libraries(berth_program PRIVATE berth_cli)
# These two take about 0.6 MiB off the memory in use.
include(CheckLinkerFlag)
check_linker_flag(CXX LINKER:-z,pack-relative-relocs,--fatal-warnings BERTH_CAN_PACK_RELOCATIONS)
target_link_options(berth_program PRIVATE LINKER:--gc-sections
                    $<$<BOOL:${BERTH_CAN_PACK_RELOCATIONS}>:LINKER:-z,pack-relative-relocs>)
# The static RocksDB starts sooner and takes less memory than the shared one.
set_target_properties(berth_program PROPERTIES OUTPUT_NAME berth RUNTIME_OUTPUT_DIRECTORY ${berth_BINARY_DIR}
                      BERTH_STATIC_ROCKSDB ON)
