# berth::berth is the C++ library, and berth::c the C one. `COMPONENTS c` asks for the latter alone, which needs no
# other package and no C++ compiler.
if(NOT berth_FIND_COMPONENTS STREQUAL "c")
  include(CMakeFindDependencyMacro)
  find_dependency(Threads)
  find_dependency(PkgConfig)
  find_dependency(absl)
  find_dependency(FlatBuffers)
  find_dependency(RocksDB)
  find_dependency(simdjson)
  pkg_check_modules(berth_yaml QUIET IMPORTED_TARGET yaml-0.1)
  if(NOT berth_yaml_FOUND)
    set(berth_FOUND FALSE)
    set(berth_NOT_FOUND_MESSAGE "berth needs libyaml, and pkg-config does not find yaml-0.1")
    return()
  endif()
endif()

include(${CMAKE_CURRENT_LIST_DIR}/berth-targets.cmake)
