set(out ${berth_BINARY_DIR}/generated/schema)
set(schemas ${CMAKE_CURRENT_SOURCE_DIR}/objects.fbs ${CMAKE_CURRENT_SOURCE_DIR}/records.fbs)
add_custom_command(
  OUTPUT ${out}/objects_generated.h ${out}/records_generated.h
  COMMAND ${BERTH_FLATC} --cpp --scoped-enums --gen-object-api -o ${out} ${CMAKE_CURRENT_SOURCE_DIR}/objects.fbs
  COMMAND ${BERTH_FLATC} --cpp --scoped-enums -o ${out} ${CMAKE_CURRENT_SOURCE_DIR}/records.fbs
  DEPENDS ${schemas})
add_custom_target(berth_generated DEPENDS ${out}/objects_generated.h ${out}/records_generated.h)

berth_room(schema . LINKS flatbuffers::flatbuffers_shared simdjson::simdjson PkgConfig::yaml absl::statusor
           absl::strings absl::str_format absl::time absl::flat_hash_map absl::flat_hash_set absl::btree)
