find_package(CURL 7.77 REQUIRED)
pkg_check_modules(httplib REQUIRED IMPORTED_TARGET cpp-httplib)
berth_room(kube . USES schema metrics LINKS absl::time CURL::libcurl PkgConfig::httplib Threads::Threads)
