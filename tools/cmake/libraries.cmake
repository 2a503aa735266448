# The two libraries that hosts link: berth::berth for C++, and berth::c. Both are made of the rooms' object files.
berth_rooms_below(rooms runtime)

# Static, because Abseil's types are in its interface and Abseil promises no ABI. Its symbols are hidden, so a host's
# shared library can hold it without exporting it.
add_library(berth STATIC)
add_library(berth::berth ALIAS berth)
set_target_properties(berth PROPERTIES OUTPUT_NAME berth++ LINKER_LANGUAGE CXX)
target_compile_features(berth PUBLIC cxx_std_20)
target_link_libraries(berth PUBLIC absl::statusor)
set(third_party "")
foreach(room ${rooms})
  target_sources(berth PRIVATE $<TARGET_OBJECTS:${room}>)
  add_dependencies(berth ${room})
  get_target_property(links ${room} LINK_LIBRARIES)
  list(APPEND third_party ${links})
endforeach()
list(FILTER third_party EXCLUDE REGEX ^berth_)
list(REMOVE_DUPLICATES third_party)
# Debian's static RocksDB is not position-independent.
target_link_libraries(berth PRIVATE ${third_party} RocksDB::rocksdb-shared)
# The same parts of Abseil, by their names in pkg-config.
set(abseil_modules ${third_party})
list(FILTER abseil_modules INCLUDE REGEX ^absl::)
list(TRANSFORM abseil_modules REPLACE :: _)

file(GLOB sources CONFIGURE_DEPENDS ${berth_SOURCE_DIR}/engine/c/*.cc)
set(exports ${berth_SOURCE_DIR}/engine/c/exports.map)
add_library(berth_c SHARED ${sources})
add_library(berth::c ALIAS berth_c)
berth_configure(berth_c)
target_compile_definitions(berth_c PRIVATE BERTH_VERSION="${berth_VERSION}")
target_link_libraries(berth_c PRIVATE berth)
target_link_options(berth_c PRIVATE LINKER:--version-script=${exports} LINKER:--gc-sections,--as-needed)
# A host in C need not have a C++ compiler, so the standard that berth_configure asks for is not passed on.
set_target_properties(berth_c PROPERTIES OUTPUT_NAME berth EXPORT_NAME c VERSION ${berth_VERSION} SOVERSION 0
                      LINK_DEPENDS ${exports} INTERFACE_COMPILE_FEATURES c_std_99)

foreach(library berth berth_c)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${berth_SOURCE_DIR}/engine/include>)
  if(NOT PROJECT_IS_TOP_LEVEL AND NOT BERTH_INSTALL)
    set_target_properties(${library} PROPERTIES EXCLUDE_FROM_ALL ON)
  endif()
endforeach()
