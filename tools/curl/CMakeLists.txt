# Link this in place of libcurl. It needs libcurl's headers now, and the library only when a request is made.
find_package(CURL 7.77 REQUIRED)
berth_room(curl . LINKS ${CMAKE_DL_LIBS})
target_include_directories(berth_curl SYSTEM PUBLIC ${CURL_INCLUDE_DIRS})
