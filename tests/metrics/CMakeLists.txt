if(TARGET berth_metrics)
  berth_test(metrics LINKS berth_metrics)
endif()
