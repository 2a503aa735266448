add_executable(c_test c_test.c extending_test.c)
berth_configure(c_test)
set_target_properties(c_test PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF UNITY_BUILD OFF LINKER_LANGUAGE CXX)
target_compile_options(c_test PRIVATE -pedantic-errors)
target_link_libraries(c_test PRIVATE berth::c)
add_test(NAME c COMMAND c_test)

# The header and the test of 0.1.0, with today's library. Three of the test's checks allow for what was promised to
# grow: berth_effect, berth_options, and the flags that are known.
add_executable(c_released_test released/c_test.c)
berth_configure(c_released_test)
target_include_directories(c_released_test BEFORE PRIVATE released)
set_target_properties(c_released_test PROPERTIES UNITY_BUILD OFF LINKER_LANGUAGE CXX)
target_link_libraries(c_released_test PRIVATE berth::c)
add_test(NAME c_released COMMAND c_released_test)

# Python cannot load a library that needs a sanitizer's runtime.
if(NOT BERTH_SANITIZE AND NOT CMAKE_CROSSCOMPILING)
  find_package(Python3 REQUIRED COMPONENTS Interpreter)
  add_test(NAME c_ctypes COMMAND ${Python3_EXECUTABLE} -B -m unittest WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(c_ctypes PROPERTIES TIMEOUT 600 ENVIRONMENT "BERTH_LIBRARY=$<TARGET_FILE:berth_c>")
endif()
