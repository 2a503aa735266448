berth_room(metrics . USES base LINKS absl::status absl::strings absl::str_format)
