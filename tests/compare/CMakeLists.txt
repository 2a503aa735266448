if(NOT TARGET berth_program)
  return()
endif()

find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
berth_program_path(program berth_program)
add_test(NAME compare COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/test_compare.py)
set_tests_properties(compare PROPERTIES
  ENVIRONMENT "BERTH=${program};PYTHONPATH=${berth_SOURCE_DIR}" SKIP_RETURN_CODE 77 TIMEOUT 600 LABELS control-plane)
