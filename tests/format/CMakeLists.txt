# Each folder format-N is frozen when that format is released: a store, and the schema that wrote it.
berth_test(format LINKS berth_runtime berth_faulty_disk)
target_compile_definitions(format_test PRIVATE BERTH_SCHEMA_DIR="${berth_SOURCE_DIR}/schema")

foreach(schema objects records)
  add_test(NAME format_conform_${schema}
           COMMAND ${BERTH_FLATC} --conform ${CMAKE_CURRENT_SOURCE_DIR}/format-1/${schema}.fbs
                   ${berth_SOURCE_DIR}/schema/${schema}.fbs)
endforeach()

add_executable(make_sample EXCLUDE_FROM_ALL make_sample/main.cc)
berth_configure(make_sample)
target_compile_options(make_sample PRIVATE -O0)
target_link_libraries(make_sample PRIVATE berth_runtime)

# freeze_format makes the folder for a format that is about to be released. mkdir fails if that folder exists, so a
# released sample is never rewritten.
set(BERTH_FORMAT_TO_FREEZE "" CACHE STRING "The N of the folder tests/format/format-N that freeze_format makes")
if(BERTH_FORMAT_TO_FREEZE)
  set(frozen ${CMAKE_CURRENT_SOURCE_DIR}/format-${BERTH_FORMAT_TO_FREEZE})
  add_custom_target(freeze_format
    COMMAND mkdir ${frozen}
    COMMAND ${CMAKE_COMMAND} -E copy ${berth_SOURCE_DIR}/schema/objects.fbs ${berth_SOURCE_DIR}/schema/records.fbs ${frozen}
    COMMAND make_sample ${frozen}/store)
endif()
