option(BERTH_WITH_HTTP "Give the berth program HTTP extenders and `kube`, which need libcurl" ON)

add_subdirectory(metrics)
if(BERTH_WITH_HTTP)
  add_subdirectory(curl)
  add_subdirectory(kube)
endif()
add_subdirectory(cli)
