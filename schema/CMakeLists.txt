set(out ${berth_BINARY_DIR}/generated/schema)
set(schemas ${CMAKE_CURRENT_SOURCE_DIR}/objects.fbs ${CMAKE_CURRENT_SOURCE_DIR}/records.fbs)
# objects_bfbs_generated.h embeds the reflection data that drives the manifest reader.
set(headers ${out}/objects_generated.h ${out}/objects_bfbs_generated.h ${out}/records_generated.h)
add_custom_command(
  OUTPUT ${headers}
  COMMAND ${BERTH_FLATC} --cpp --scoped-enums --gen-object-api --binary --schema --bfbs-gen-embed -o ${out}
          ${CMAKE_CURRENT_SOURCE_DIR}/objects.fbs
  COMMAND ${BERTH_FLATC} --cpp --scoped-enums -o ${out} ${CMAKE_CURRENT_SOURCE_DIR}/records.fbs
  DEPENDS ${schemas})
add_custom_target(berth_generated DEPENDS ${headers})

berth_room(base base LINKS absl::statusor absl::strings absl::str_format absl::time absl::flat_hash_map
           absl::flat_hash_set absl::btree simdjson::simdjson)
berth_room(schema . USES base LINKS flatbuffers::flatbuffers_shared)
berth_room(json json USES base LINKS simdjson::simdjson PkgConfig::berth_yaml)
berth_room(manifest manifest USES base json schema)
berth_room(config config COLD USES base manifest schema)
