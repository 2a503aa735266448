berth_room(http . COLD USES base LINKS ${CMAKE_DL_LIBS})
target_compile_definitions(berth_http PUBLIC BERTH_WITH_HTTP=$<BOOL:${BERTH_WITH_HTTP}>)
if(BERTH_WITH_HTTP)
  # Only the headers are needed now: libcurl.h says why the library is not linked.
  find_package(CURL 7.80 REQUIRED)
  target_include_directories(berth_http SYSTEM PRIVATE ${CURL_INCLUDE_DIRS})
else()
  set_source_files_properties(client.cc libcurl.cc PROPERTIES HEADER_FILE_ONLY ON)
endif()
