if(NOT BERTH_WITH_HTTP)
  # The room is then only its headers, and `berth kube` says that it was left out.
  add_library(berth_kube INTERFACE)
  set_target_properties(berth_kube PROPERTIES BERTH_ROOM_PATH tools/kube BERTH_ROOMS_BELOW "")
  return()
endif()

pkg_check_modules(libevent REQUIRED IMPORTED_TARGET libevent_extra libevent_core)
berth_room(kube_api api COLD USES base http json schema LINKS absl::time Threads::Threads)
berth_room(kube_mirror mirror COLD USES api base json kube_api manifest)
berth_room(kube_leader leader COLD USES base kube_api kube_mirror)
berth_room(kube . COLD USES base http kube_api kube_leader kube_mirror metrics LINKS PkgConfig::libevent)
