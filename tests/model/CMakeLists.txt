# The reference model links nothing of berth's, so that the two cannot share a mistake.
file(GLOB reference_sources CONFIGURE_DEPENDS reference/*.cc)
add_library(berth_reference STATIC ${reference_sources})
berth_configure(berth_reference)
target_compile_options(berth_reference PRIVATE -O1)
target_link_libraries(berth_reference PUBLIC absl::strings)

berth_test(model LINKS berth_reference berth_runtime)
# Unoptimised, the runs take several times as long.
target_compile_options(model_test PRIVATE -O1)
if(BERTH_SANITIZE)
  # Each takes some twenty times as long there.
  set_tests_properties(model PROPERTIES ENVIRONMENT BERTH_SEEDS=3)
endif()
