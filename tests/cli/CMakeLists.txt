if(NOT BERTH_BUILD_TOOLS)
  return()
endif()

# These tests use the program as a person or a script would, so they are Python, and need only its standard library.
find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_executable(cli_other_host other_host.cc)
berth_configure(cli_other_host)
target_link_libraries(cli_other_host PRIVATE berth_runtime)
add_custom_target(cli_test DEPENDS berth_program cli_other_host)
add_test(NAME cli COMMAND ${Python3_EXECUTABLE} -B -m unittest WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
berth_program_path(program berth_program)
berth_program_path(other_host cli_other_host)
set(environment BERTH=${program} BERTH_OTHER_HOST=${other_host} BERTH_WITH_HTTP=$<BOOL:${BERTH_WITH_HTTP}>
                BERTH_SANITIZED=$<BOOL:${BERTH_SANITIZE}>)
set_tests_properties(cli PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
