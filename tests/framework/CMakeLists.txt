berth_test(framework LINKS berth_scenario_host)
