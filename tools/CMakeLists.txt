option(BERTH_WITH_HTTP "Give the berth program HTTP extenders and `kube`, which need libcurl" ON)

add_subdirectory(metrics)
if(BERTH_WITH_HTTP)
  add_subdirectory(curl)
  add_subdirectory(kube)
endif()
add_subdirectory(cli)

add_subdirectory(example)
# The example's own list of settings is a host's. Here it also gets our warnings and sanitizers.
berth_configure(berth-example)

if(NOT BERTH_WITH_HTTP)
  include(packaging/static.cmake)
endif()
