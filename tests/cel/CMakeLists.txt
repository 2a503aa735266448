berth_test(cel LINKS berth_cel)
