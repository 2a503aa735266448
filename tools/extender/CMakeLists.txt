berth_room(extender . COLD USES base http json)
