# A project of its own: copy the folder, and it builds against an installed berth.
cmake_minimum_required(VERSION 3.25)
project(berth_example LANGUAGES CXX)

if(NOT TARGET berth::berth)
  find_package(berth 0.1 REQUIRED)
endif()
find_package(simdjson REQUIRED)

add_executable(berth-example folder.cc main.cc pods.cc probe.cc process.cc run.cc runtime.cc spec.cc)
target_link_libraries(berth-example PRIVATE berth::berth simdjson::simdjson)
# Most of the time that it takes to compile goes on headers.
set_target_properties(berth-example PROPERTIES UNITY_BUILD ON)
