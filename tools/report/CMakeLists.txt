berth_room(page . USES base output)
