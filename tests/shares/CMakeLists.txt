berth_test(shares LINKS berth_runtime)
target_sources(shares_test PRIVATE ../workloads/site.cc)
set_source_files_properties(../workloads/site.cc PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
