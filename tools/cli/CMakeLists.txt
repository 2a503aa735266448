find_package(CLI11 REQUIRED)

# `berth dump` decodes records by the schema's reflection data.
set(out ${berth_BINARY_DIR}/generated/tools/cli)
add_custom_command(
  OUTPUT ${out}/reflected_bfbs_generated.h
  COMMAND ${BERTH_FLATC} --cpp --binary --schema --bfbs-gen-embed --bfbs-builtins -I ${berth_SOURCE_DIR}/schema
          -o ${out} ${CMAKE_CURRENT_SOURCE_DIR}/reflected.fbs
  DEPENDS reflected.fbs ${berth_SOURCE_DIR}/schema/records.fbs ${berth_SOURCE_DIR}/schema/objects.fbs)

file(GLOB sources CONFIGURE_DEPENDS *.cc)
list(FILTER sources EXCLUDE REGEX /main.cc$)
add_library(berth_cli STATIC ${sources} ${out}/reflected_bfbs_generated.h)
berth_configure(berth_cli)
target_link_libraries(berth_cli PRIVATE berth_runtime berth_metrics CLI11::CLI11)
target_compile_definitions(berth_cli PRIVATE BERTH_VERSION="${berth_VERSION}" BERTH_WITH_HTTP=$<BOOL:${BERTH_WITH_HTTP}>)
# CLI11 is slow to optimise and runs once. The rest is not built for size: the linker would prefer its copies of
# inline functions to the engine's.
set_source_files_properties(command_line.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                            COMPILE_OPTIONS $<$<CONFIG:Release>:-O1>)
if(BERTH_WITH_HTTP)
  target_link_libraries(berth_cli PRIVATE berth_kube berth_curl)
endif()

add_executable(berth_program main.cc)
berth_configure(berth_program)
target_link_libraries(berth_program PRIVATE berth_cli)
# The static RocksDB starts sooner and takes less memory than the shared one.
set_target_properties(berth_program PROPERTIES OUTPUT_NAME berth RUNTIME_OUTPUT_DIRECTORY ${berth_BINARY_DIR}
                      BERTH_STATIC_ROCKSDB ON)
