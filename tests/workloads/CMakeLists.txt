berth_test(workloads LINKS berth_runtime)
