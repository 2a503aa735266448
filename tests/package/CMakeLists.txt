# A host's own build would lack the sanitizers' flags, and the toolchain of a cross build.
if(NOT BERTH_INSTALL OR NOT TARGET berth_program OR BERTH_SANITIZE OR CMAKE_CROSSCOMPILING)
  return()
endif()

find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_custom_target(package_test DEPENDS berth berth_c berth_program)
add_test(NAME package COMMAND ${Python3_EXECUTABLE} -B -m unittest WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(package PROPERTIES TIMEOUT 900 COST 100 ENVIRONMENT
  "BERTH_BUILD=${berth_BINARY_DIR};BERTH_WITH_HTTP=$<BOOL:${BERTH_WITH_HTTP}>;CC=${CMAKE_C_COMPILER};CXX=${CMAKE_CXX_COMPILER}")
