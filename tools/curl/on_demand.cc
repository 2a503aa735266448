// The libcurl functions that the program uses, loaded at the first call.
//
// Debian's libcurl brings thirty libraries with it. Linked, they would cost every command 7 MiB and 5 ms, though only
// extenders and `kube` make requests. Without the library each function fails as it would for lack of memory.

#include <curl/curl.h>
#include <dlfcn.h>

#include <cstdarg>

namespace {

void* CurlSymbol(const char* name) {
  static void* const library = dlopen("libcurl.so.4", RTLD_NOW | RTLD_LOCAL);
  return library == nullptr ? nullptr : dlsym(library, name);
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): `name` is an identifier.
#define BERTH_FORWARD(name, otherwise, ...)                                          \
  static const auto function = reinterpret_cast<decltype(&name)>(CurlSymbol(#name)); \
  return function != nullptr ? function(__VA_ARGS__) : (otherwise)
// NOLINTEND(bugprone-macro-parentheses)

namespace {

template <typename Value>
CURLcode SetCurlOption(CURL* easy, CURLoption option, Value value) {
  BERTH_FORWARD(curl_easy_setopt, CURLE_FAILED_INIT, easy, option, value);
}

}  // namespace

extern "C" {

CURLcode curl_global_init(long flags) { BERTH_FORWARD(curl_global_init, CURLE_FAILED_INIT, flags); }
void curl_free(void* memory) { BERTH_FORWARD(curl_free, void(), memory); }

CURL* curl_easy_init() { BERTH_FORWARD(curl_easy_init, nullptr); }
void curl_easy_cleanup(CURL* easy) { BERTH_FORWARD(curl_easy_cleanup, void(), easy); }
CURLcode curl_easy_perform(CURL* easy) { BERTH_FORWARD(curl_easy_perform, CURLE_FAILED_INIT, easy); }
char* curl_easy_escape(CURL* easy, const char* text, int size) {
  BERTH_FORWARD(curl_easy_escape, nullptr, easy, text, size);
}
const char* curl_easy_strerror(CURLcode code) {
  BERTH_FORWARD(curl_easy_strerror, "libcurl.so.4 cannot be loaded; install libcurl4", code);
}

// The signatures are libcurl's, and its enums are as wide as the int that they are promoted to.
#pragma GCC diagnostic ignored "-Wvarargs"

// An option's number tells the type of its value.
CURLcode(curl_easy_setopt)(CURL* easy, CURLoption option, ...) {
  va_list value;
  va_start(value, option);
  CURLcode result = CURLE_OK;
  if (option < CURLOPTTYPE_OBJECTPOINT) {  // NOLINT(bugprone-branch-clone): curl_off_t is not long everywhere.
    result = SetCurlOption(easy, option, va_arg(value, long));
  } else if (option >= CURLOPTTYPE_OFF_T && option < CURLOPTTYPE_BLOB) {
    result = SetCurlOption(easy, option, va_arg(value, curl_off_t));
  } else {
    result = SetCurlOption(easy, option, va_arg(value, void*));
  }
  va_end(value);
  return result;
}

CURLcode(curl_easy_getinfo)(CURL* easy, CURLINFO info, ...) {
  va_list rest;
  va_start(rest, info);
  void* const answer = va_arg(rest, void*);
  va_end(rest);
  BERTH_FORWARD(curl_easy_getinfo, CURLE_FAILED_INIT, easy, info, answer);
}

CURLM* curl_multi_init() { BERTH_FORWARD(curl_multi_init, nullptr); }
CURLMcode curl_multi_cleanup(CURLM* multi) { BERTH_FORWARD(curl_multi_cleanup, CURLM_BAD_HANDLE, multi); }
CURLMcode curl_multi_wakeup(CURLM* multi) { BERTH_FORWARD(curl_multi_wakeup, CURLM_BAD_HANDLE, multi); }
CURLMcode curl_multi_add_handle(CURLM* multi, CURL* easy) {
  BERTH_FORWARD(curl_multi_add_handle, CURLM_BAD_HANDLE, multi, easy);
}
CURLMcode curl_multi_remove_handle(CURLM* multi, CURL* easy) {
  BERTH_FORWARD(curl_multi_remove_handle, CURLM_BAD_HANDLE, multi, easy);
}
CURLMcode curl_multi_perform(CURLM* multi, int* running) {
  BERTH_FORWARD(curl_multi_perform, CURLM_BAD_HANDLE, multi, running);
}
CURLMcode curl_multi_poll(CURLM* multi, curl_waitfd extra[], unsigned extra_count, int timeout_ms, int* ready) {
  BERTH_FORWARD(curl_multi_poll, CURLM_BAD_HANDLE, multi, extra, extra_count, timeout_ms, ready);
}
CURLMsg* curl_multi_info_read(CURLM* multi, int* queued) {
  BERTH_FORWARD(curl_multi_info_read, nullptr, multi, queued);
}

curl_slist* curl_slist_append(curl_slist* list, const char* text) {
  BERTH_FORWARD(curl_slist_append, nullptr, list, text);
}
void curl_slist_free_all(curl_slist* list) { BERTH_FORWARD(curl_slist_free_all, void(), list); }

CURLU* curl_url() { BERTH_FORWARD(curl_url, nullptr); }
void curl_url_cleanup(CURLU* url) { BERTH_FORWARD(curl_url_cleanup, void(), url); }
CURLUcode curl_url_set(CURLU* url, CURLUPart part, const char* text, unsigned flags) {
  BERTH_FORWARD(curl_url_set, CURLUE_BAD_HANDLE, url, part, text, flags);
}
#if CURL_AT_LEAST_VERSION(8, 0, 0)
CURLUcode curl_url_get(const CURLU* url, CURLUPart part, char** text, unsigned flags) {
#else
CURLUcode curl_url_get(CURLU* url, CURLUPart part, char** text, unsigned flags) {
#endif
  BERTH_FORWARD(curl_url_get, CURLUE_BAD_HANDLE, url, part, text, flags);
}

}  // extern "C"
