berth_room(target . COLD USES base operators LINKS berth_runtime)
