pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent_extra libevent_core)
berth_room(kube . USES base json metrics LINKS absl::time berth_curl PkgConfig::libevent Threads::Threads)
