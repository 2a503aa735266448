# Neither Python nor Go can load a library that needs a sanitizer's runtime.
if(BERTH_SANITIZE OR CMAKE_CROSSCOMPILING OR NOT TARGET berth_program)
  return()
endif()

find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
set(bindings ${berth_SOURCE_DIR}/tools/bindings)
set(environment BERTH=$<TARGET_FILE:berth_program> BERTH_LIBRARY=$<TARGET_FILE:berth_c> PYTHONPATH=${bindings}/python)
add_custom_target(bindings_test ALL DEPENDS berth_c berth_program)

find_program(BERTH_GO go)
if(BERTH_GO)
  # cgo finds the library through pkg-config, here as once it is installed.
  file(GENERATE OUTPUT berth.pc CONTENT "Name: berth\nDescription: Not installed\nVersion: ${berth_VERSION}
Cflags: \"-I${berth_SOURCE_DIR}/engine/include\"
Libs: \"-L$<TARGET_FILE_DIR:berth_c>\" \"-Wl,-rpath,$<TARGET_FILE_DIR:berth_c>\" -lberth\n")
  set(here ${CMAKE_CURRENT_BINARY_DIR})
  set(go ${CMAKE_COMMAND} -E env PKG_CONFIG_PATH=${here} GOCACHE=${here}/go-cache GOFLAGS=-buildvcs=false ${BERTH_GO})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${bindings}/go/*)
  # Go's cache does not notice a change to the header.
  set(header ${berth_SOURCE_DIR}/engine/include/berth/berth.h)
  add_custom_command(OUTPUT go-header COMMAND ${go} clean -cache COMMAND ${CMAKE_COMMAND} -E touch go-header
                     DEPENDS ${header} VERBATIM)
  add_custom_command(OUTPUT go_test orchestrator WORKING_DIRECTORY ${bindings}/go VERBATIM
                     COMMAND ${go} test -vet=off -c -o ${here}/go_test
                     COMMAND ${go} build -o ${here}/orchestrator ./orchestrator
                     COMMAND ${CMAKE_COMMAND} -E touch ${here}/go_test ${here}/orchestrator
                     DEPENDS ${sources} go-header)
  add_custom_target(go_programs DEPENDS go_test orchestrator)
  add_dependencies(go_programs berth_c)
  add_dependencies(bindings_test go_programs)
  add_custom_target(go_vet COMMAND ${go} vet ./... WORKING_DIRECTORY ${bindings}/go VERBATIM)
  add_dependencies(go_vet go_programs)
  add_test(NAME go COMMAND ${here}/go_test -test.timeout 300s)
  list(APPEND environment BERTH_GO_ORCHESTRATOR=${here}/orchestrator)

  add_custom_target(bindings_bench USES_TERMINAL VERBATIM
                    COMMAND ${CMAKE_COMMAND} -E env ${environment} ${Python3_EXECUTABLE} -B
                            ${berth_SOURCE_DIR}/tests/bench/bindings/compare.py $<TARGET_FILE:calls_in_c> ${here}/go_test)
  add_executable(calls_in_c ${berth_SOURCE_DIR}/tests/bench/bindings/calls.c)
  target_link_libraries(calls_in_c PRIVATE berth::c)
  add_dependencies(bindings_bench go_programs calls_in_c)
elseif("$ENV{CI}")
  message(SEND_ERROR "The tests of tools/bindings/go need Go")
endif()

add_test(NAME python COMMAND ${Python3_EXECUTABLE} -B -m unittest WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(python PROPERTIES TIMEOUT 600 ENVIRONMENT "${environment}")
