file(GLOB sources CONFIGURE_DEPENDS simulation/*.cc)
add_library(berth_simulation STATIC ${sources})
berth_configure(berth_simulation)
target_compile_options(berth_simulation PRIVATE -O1)
target_link_libraries(berth_simulation PUBLIC berth_runtime berth_faulty_disk)
# It alone sees the engine's own headers, which are slow to compile.
set_source_files_properties(simulation/machine.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(simulate simulate/main.cc)
berth_configure(simulate)
target_compile_options(simulate PRIVATE -O0)
target_link_libraries(simulate PRIVATE berth_simulation)
add_test(NAME simulation_in_memory COMMAND simulate --runs=30)
add_test(NAME simulation_on_faulty_disk COMMAND simulate --runs=3 --seed=1001 --faulty-disk)
set_tests_properties(simulation_in_memory simulation_on_faulty_disk PROPERTIES TIMEOUT 600)

berth_test(crash LINKS berth_simulation)
