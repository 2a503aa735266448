berth_room(output . USES base json schema LINKS simdjson::simdjson)
