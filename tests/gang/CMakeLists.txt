berth_test(gang LINKS berth_reference berth_runtime)
# Unoptimised, exhaustive search takes several times as long.
target_compile_options(gang_test PRIVATE -O1)
if(BERTH_SANITIZE)
  # Each takes some twenty times as long there.
  set_tests_properties(gang PROPERTIES ENVIRONMENT BERTH_SEEDS=100)
endif()
