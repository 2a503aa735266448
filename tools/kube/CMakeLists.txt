if(NOT BERTH_WITH_HTTP)
  # The room is then only its headers, and `berth kube` says that it was left out.
  add_library(berth_kube INTERFACE)
  set_target_properties(berth_kube PROPERTIES BERTH_ROOM_PATH tools/kube BERTH_ROOMS_BELOW "")
  return()
endif()

pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent_extra libevent_core)
berth_room(kube_api api COLD USES base http json schema LINKS absl::time Threads::Threads)
berth_room(kube . COLD USES api base http json kube_api manifest metrics LINKS absl::time PkgConfig::libevent Threads::Threads)
