# A project of its own: copy the folder, and it builds against an installed berth.
cmake_minimum_required(VERSION 3.25)
project(berth_example LANGUAGES CXX)

if(NOT TARGET berth::berth)
  find_package(berth 0.1 REQUIRED)
endif()

add_executable(berth-example main.cc processes.cc)
target_link_libraries(berth-example PRIVATE berth::berth)
