option(BERTH_FUZZ "Build the libFuzzer targets (needs clang)" OFF)
if(NOT BERTH_FUZZ)
  return()
endif()
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
  message(FATAL_ERROR "BERTH_FUZZ needs clang: configure with -DCMAKE_C_COMPILER=clang-16 -DCMAKE_CXX_COMPILER=clang++-16")
endif()

foreach(room base schema json manifest config cel)
  target_compile_options(berth_${room} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()
add_custom_target(fuzzers)

# berth_fuzzer(name runs libraries...): NAME_fuzzer.cc, and a seeded run of it from corpus/NAME.
# With 0 runs, only the corpus is tried.
function(berth_fuzzer name runs)
  add_executable(${name}_fuzzer ${name}_fuzzer.cc)
  berth_configure(${name}_fuzzer)
  target_compile_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  target_link_libraries(${name}_fuzzer PRIVATE ${ARGN})
  add_dependencies(fuzzers ${name}_fuzzer)

  # Seeds given as a list, unlike a corpus folder, are not added to: every run starts from the same place.
  file(GLOB seeds CONFIGURE_DEPENDS corpus/${name}/*)
  list(JOIN seeds "," seeds)
  add_test(NAME fuzz_${name} COMMAND ${name}_fuzzer -seed=1 -runs=${runs} -max_len=4096 -timeout=20
           -dict=${CMAKE_CURRENT_SOURCE_DIR}/words.dict -seed_inputs=${seeds} -verbosity=0)
  set_tests_properties(fuzz_${name} PROPERTIES LABELS fuzz TIMEOUT 600)
endfunction()

berth_fuzzer(manifest 5000 berth_config)
berth_fuzzer(configuration 5000 berth_config)
berth_fuzzer(quantity 50000 berth_config)
berth_fuzzer(cel 10000 berth_cel)

foreach(room state lifecycle intake core)
  target_compile_options(berth_${room} PRIVATE -fsanitize=fuzzer-no-link)
endforeach()
# The engine's coverage follows hash-map order, so a guided run would differ each time. Seeded inputs stand in for it.
berth_fuzzer(records 0 berth_runtime)
target_compile_definitions(records_fuzzer PRIVATE BERTH_FORMAT_DIR="${berth_SOURCE_DIR}/tests/format")
find_package(Python3 REQUIRED COMPONENTS Interpreter)
add_test(NAME fuzz_records_seeded
         COMMAND ${Python3_EXECUTABLE} -B ${CMAKE_CURRENT_SOURCE_DIR}/run_seeded.py $<TARGET_FILE:records_fuzzer> 150)
set_tests_properties(fuzz_records_seeded PROPERTIES LABELS fuzz TIMEOUT 600)
