berth_room(extender . USES base http json)
