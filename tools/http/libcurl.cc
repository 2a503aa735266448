#include "tools/http/libcurl.h"

#include <dlfcn.h>

#include "schema/base/text.h"

namespace berth::http {
namespace {

absl::StatusOr<Libcurl> OpenLibrary() {
  void* const library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) return absl::FailedPreconditionError(Cat(dlerror(), "; install libcurl4"));

  Libcurl curl = {};
  bool complete = true;
  const auto find = [&]<typename Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    complete = complete && function != nullptr;
  };
  find(curl.global_init, "curl_global_init");
  find(curl.free, "curl_free");
  find(curl.easy_init, "curl_easy_init");
  find(curl.easy_cleanup, "curl_easy_cleanup");
  find(curl.easy_setopt, "curl_easy_setopt");
  find(curl.easy_getinfo, "curl_easy_getinfo");
  find(curl.easy_escape, "curl_easy_escape");
  find(curl.easy_strerror, "curl_easy_strerror");
  find(curl.multi_init, "curl_multi_init");
  find(curl.multi_cleanup, "curl_multi_cleanup");
  find(curl.multi_add_handle, "curl_multi_add_handle");
  find(curl.multi_remove_handle, "curl_multi_remove_handle");
  find(curl.multi_perform, "curl_multi_perform");
  find(curl.multi_poll, "curl_multi_poll");
  find(curl.multi_wakeup, "curl_multi_wakeup");
  find(curl.multi_info_read, "curl_multi_info_read");
  find(curl.slist_append, "curl_slist_append");
  find(curl.slist_free_all, "curl_slist_free_all");
  find(curl.url, "curl_url");
  find(curl.url_cleanup, "curl_url_cleanup");
  find(curl.url_get, "curl_url_get");
  find(curl.url_set, "curl_url_set");
  if (!complete) return absl::FailedPreconditionError("libcurl.so.4 is too old; berth needs 7.80 or later");
  if (const CURLcode code = curl.global_init(CURL_GLOBAL_DEFAULT); code != CURLE_OK) {
    return absl::InternalError(Cat("cannot start libcurl: ", curl.easy_strerror(code)));
  }
  return curl;
}

}  // namespace

const absl::StatusOr<Libcurl>& LoadLibcurl() {
  static const absl::StatusOr<Libcurl> curl = OpenLibrary();
  return curl;
}

}  // namespace berth::http
