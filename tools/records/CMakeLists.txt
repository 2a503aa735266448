berth_room(record_json . COLD USES base json output schema)

# `berth dump` decodes records by the schema's reflection data.
set(out ${berth_BINARY_DIR}/generated/tools/records)
add_custom_command(
  OUTPUT ${out}/reflected_bfbs_generated.h
  COMMAND ${BERTH_FLATC} --cpp --binary --schema --bfbs-gen-embed --bfbs-builtins -I ${berth_SOURCE_DIR}/schema
          -o ${out} ${CMAKE_CURRENT_SOURCE_DIR}/reflected.fbs
  DEPENDS reflected.fbs ${berth_SOURCE_DIR}/schema/records.fbs ${berth_SOURCE_DIR}/schema/objects.fbs)
add_custom_target(berth_reflected DEPENDS ${out}/reflected_bfbs_generated.h)
add_dependencies(berth_generated berth_reflected)
