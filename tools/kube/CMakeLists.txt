pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
berth_room(kube . USES schema metrics LINKS absl::time berth_curl PkgConfig::httplib Threads::Threads)
