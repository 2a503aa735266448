option(BERTH_WITH_HTTP "Give the berth program HTTP extenders and `kube`, which need libcurl" ON)

foreach(room metrics http extender kube output report records target cli)
  add_subdirectory(${room})
endforeach()

add_subdirectory(example)
# The example's own list of settings is a host's. Here it also gets our warnings and sanitizers.
berth_configure(berth-example)

if(NOT BERTH_WITH_HTTP)
  include(packaging/static.cmake)
endif()
