// The functions of libcurl that the client calls, loaded at the first request.
//
// Debian's libcurl brings thirty libraries with it. Linked, they cost every command 7 MiB and 5 ms, though only
// extenders and `kube` make requests. Scheduling 100 pods on 3 nodes peaks at 16 MiB without them.
#pragma once

#include <absl/status/statusor.h>
#include <curl/curl.h>

namespace berth::http {

struct Libcurl {
  decltype(&curl_global_init) global_init;
  decltype(&curl_free) free;
  decltype(&curl_easy_init) easy_init;
  decltype(&curl_easy_cleanup) easy_cleanup;
  decltype(&curl_easy_setopt) easy_setopt;
  decltype(&curl_easy_getinfo) easy_getinfo;
  decltype(&curl_easy_escape) easy_escape;
  decltype(&curl_easy_strerror) easy_strerror;
  decltype(&curl_multi_init) multi_init;
  decltype(&curl_multi_cleanup) multi_cleanup;
  decltype(&curl_multi_add_handle) multi_add_handle;
  decltype(&curl_multi_remove_handle) multi_remove_handle;
  decltype(&curl_multi_perform) multi_perform;
  decltype(&curl_multi_poll) multi_poll;
  decltype(&curl_multi_wakeup) multi_wakeup;
  decltype(&curl_multi_info_read) multi_info_read;
  decltype(&curl_slist_append) slist_append;
  decltype(&curl_slist_free_all) slist_free_all;
  decltype(&curl_url) url;
  decltype(&curl_url_cleanup) url_cleanup;
  decltype(&curl_url_get) url_get;
  decltype(&curl_url_set) url_set;
};

// Loaded and initialised once. Thread-safe.
const absl::StatusOr<Libcurl>& LoadLibcurl();

}  // namespace berth::http
