# The host that plays scenarios. Tests in C++ use it too.
add_library(berth_scenario_host STATIC host/host.cc host/looking.cc host/script.cc host/shorthand.cc host/stores.cc)
berth_configure(berth_scenario_host)
set_target_properties(berth_scenario_host PROPERTIES BERTH_HEADERS engine)
target_compile_options(berth_scenario_host PRIVATE -O0)
target_link_libraries(berth_scenario_host PUBLIC berth_runtime)

berth_test(scenarios LINKS berth_scenario_host)
