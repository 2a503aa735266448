find_package(CLI11 REQUIRED)

berth_room(cli . USES api base config extender json kube metrics output page record_json schema storage_repair storage_rocks
           LINKS berth_runtime)
target_link_libraries(berth_cli PRIVATE CLI11::CLI11)
target_compile_definitions(berth_cli PRIVATE BERTH_VERSION="${berth_VERSION}")
# CLI11 is slow to optimise and runs once. The rest is not built for size: the linker would prefer its copies of
# inline functions to the engine's.
set_source_files_properties(command_line.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)

add_executable(berth_program main.cc)
berth_configure(berth_program)
target_link_libraries(berth_program PRIVATE berth_cli)
# The static RocksDB starts sooner and takes less memory than the shared one.
set_target_properties(berth_program PROPERTIES OUTPUT_NAME berth RUNTIME_OUTPUT_DIRECTORY ${berth_BINARY_DIR}
                      BERTH_STATIC_ROCKSDB ON)
