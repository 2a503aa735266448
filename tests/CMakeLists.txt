find_package(GTest REQUIRED GLOBAL)

# berth_test(name LINKS libraries...): a GoogleTest program of the current folder's sources.
function(berth_test name)
  cmake_parse_arguments(test "" "" "LINKS" ${ARGN})
  file(GLOB sources CONFIGURE_DEPENDS *.cc)
  add_executable(${name}_test ${sources})
  berth_configure(${name}_test)
  set_target_properties(${name}_test PROPERTIES BERTH_HEADERS tests)
  # Optimising test bodies takes longer than it saves.
  target_compile_options(${name}_test PRIVATE -O0)
  target_compile_definitions(${name}_test PRIVATE BERTH_TESTS_DIR="${berth_SOURCE_DIR}/tests")
  target_link_libraries(${name}_test PRIVATE ${test_LINKS} GTest::gmock GTest::gtest_main)
  add_test(NAME ${name} COMMAND ${name}_test --gtest_brief=1)
  set_tests_properties(${name} PROPERTIES TIMEOUT 600)
endfunction()

# berth_program_path(variable target): what a script is to run for that target. In a cross build it starts the emulator.
function(berth_program_path variable target)
  set(path $<TARGET_FILE:${target}>)
  if(CMAKE_CROSSCOMPILING_EMULATOR)
    list(JOIN CMAKE_CROSSCOMPILING_EMULATOR " " emulator)
    set(wrapper ${CMAKE_CURRENT_BINARY_DIR}/emulate-${target})
    file(GENERATE OUTPUT ${wrapper} CONTENT "#!/bin/sh\nexec ${emulator} '${path}' \"$@\"\n"
         FILE_PERMISSIONS OWNER_READ OWNER_WRITE OWNER_EXECUTE)
    set(path ${wrapper})
  endif()
  set(${variable} ${path} PARENT_SCOPE)
endfunction()

file(GLOB folders CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(folder ${folders})
  get_filename_component(folder ${folder} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
