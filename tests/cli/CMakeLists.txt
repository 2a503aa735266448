if(NOT TARGET berth_program)
  return()
endif()

# These tests use the program as a person or a script would, so they are Python, and need only its standard library.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_custom_target(cli_test DEPENDS berth_program)
add_test(NAME cli COMMAND Python3::Interpreter -B -m unittest WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(cli PROPERTIES TIMEOUT 600
                     ENVIRONMENT "BERTH=$<TARGET_FILE:berth_program>;BERTH_WITH_HTTP=$<BOOL:${BERTH_WITH_HTTP}>")
