berth_room(metrics . COLD USES base LINKS absl::status absl::strings absl::str_format)
