if(NOT TARGET berth-example OR CMAKE_CROSSCOMPILING)
  return()
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_custom_target(example_test DEPENDS berth-example berth_program)
add_test(NAME example COMMAND Python3::Interpreter -B -m unittest WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(example PROPERTIES TIMEOUT 600
                     ENVIRONMENT "BERTH=$<TARGET_FILE:berth_program>;BERTH_EXAMPLE=$<TARGET_FILE:berth-example>")
