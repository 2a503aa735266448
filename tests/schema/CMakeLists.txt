berth_test(schema LINKS berth_config)
