berth_room(page . COLD USES base output)
