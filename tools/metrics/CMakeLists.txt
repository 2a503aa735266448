berth_room(metrics . LINKS absl::status absl::strings absl::str_format)
