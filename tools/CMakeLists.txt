option(BERTH_WITH_HTTP "Give the berth program HTTP extenders and `kube`, which need libcurl" ON)

add_subdirectory(cli)
