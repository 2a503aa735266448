#include "tools/cli/http_client.h"

#include "schema/base/text.h"

#if BERTH_WITH_HTTP
#include <curl/curl.h>

#include <array>
#include <mutex>
#endif

namespace berth::cli {
namespace {

#if BERTH_WITH_HTTP

constexpr size_t kMaxReplyBytes = size_t{256} << 20;

using CurlList = std::unique_ptr<curl_slist, decltype(&curl_slist_free_all)>;
using CurlUrl = std::unique_ptr<CURLU, decltype(&curl_url_cleanup)>;

size_t AppendToBody(const char* bytes, size_t /*one*/, size_t size, void* body) {
  auto& text = *static_cast<std::string*>(body);
  if (text.size() + size > kMaxReplyBytes) return 0;
  text.append(bytes, size);
  return size;
}

std::string UrlPart(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  if (curl_url_get(url, part, &text, 0) != CURLUE_OK) return {};
  std::string copy = text;
  curl_free(text);
  return copy;
}

class CurlClient final : public HttpClient {
 public:
  explicit CurlClient(HttpSettings settings) : settings_(std::move(settings)) {}

  HttpReply Post(const std::string& url, std::string_view json) override {
    const std::lock_guard lock(mutex_);
    HttpReply reply;
    if (!curl_) SetUp();
    if (!curl_) return {.status = absl::InternalError(curl_easy_strerror(CURLE_FAILED_INIT))};
    SetUrl(url);
    curl_easy_setopt(curl_.get(), CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(json.size()));
    curl_easy_setopt(curl_.get(), CURLOPT_POSTFIELDS, json.data());
    curl_easy_setopt(curl_.get(), CURLOPT_WRITEDATA, &reply.body);
    error_.front() = '\0';
    const CURLcode result = curl_easy_perform(curl_.get());

    long request_size = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_REQUEST_SIZE, &request_size);
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &reply.code);
    reply.sent = request_size > 0;
    if (result == CURLE_WRITE_ERROR) {
      reply.status = absl::UnavailableError("the reply is over the limit of 256 MiB");
    } else if (result != CURLE_OK) {
      reply.status = absl::UnavailableError(error_.front() != '\0' ? error_.data() : curl_easy_strerror(result));
    }
    return reply;
  }

 private:
  void SetUp() {
    curl_.reset(curl_easy_init());
    if (!curl_) return;
    CURL* curl = curl_.get();
    // An empty Expect saves a round trip for a long body.
    headers_.reset(curl_slist_append(curl_slist_append(nullptr, "Content-Type: application/json"), "Expect:"));
    curl_easy_setopt(curl, CURLOPT_HTTPHEADER, headers_.get());
    curl_easy_setopt(curl, CURLOPT_PROXY, "");
    curl_easy_setopt(curl, CURLOPT_TIMEOUT_MS, static_cast<long>(settings_.timeout_ms));
    curl_easy_setopt(curl, CURLOPT_WRITEFUNCTION, AppendToBody);
    curl_easy_setopt(curl, CURLOPT_ERRORBUFFER, error_.data());
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYPEER, settings_.insecure ? 0L : 1L);
    curl_easy_setopt(curl, CURLOPT_SSL_VERIFYHOST, settings_.insecure ? 0L : 2L);
    if (SetPem(settings_.authority, CURLOPT_CAINFO, CURLOPT_CAINFO_BLOB)) {
      // The given authority is the only one.
      curl_easy_setopt(curl, CURLOPT_CAPATH, static_cast<const char*>(nullptr));
    }
    SetPem(settings_.certificate, CURLOPT_SSLCERT, CURLOPT_SSLCERT_BLOB);
    SetPem(settings_.key, CURLOPT_SSLKEY, CURLOPT_SSLKEY_BLOB);
  }

  bool SetPem(HttpSettings::Pem& pem, CURLoption file_option, CURLoption data_option) {
    if (!pem.data.empty()) {
      curl_blob blob = {pem.data.data(), pem.data.size(), CURL_BLOB_COPY};
      curl_easy_setopt(curl_.get(), file_option, static_cast<const char*>(nullptr));
      curl_easy_setopt(curl_.get(), data_option, &blob);
    } else if (!pem.file.empty()) {
      curl_easy_setopt(curl_.get(), file_option, pem.file.c_str());
    }
    return !pem.data.empty() || !pem.file.empty();
  }

  // curl expects the URL's host in the certificate. So another name goes into the URL, and the host into a detour.
  void SetUrl(std::string url) {
    if (!settings_.server_name.empty()) {
      const CurlUrl parts(curl_url(), curl_url_cleanup);
      curl_url_set(parts.get(), CURLUPART_URL, url.c_str(), 0);
      detour_.reset(curl_slist_append(nullptr, Cat("::", UrlPart(parts.get(), CURLUPART_HOST), ":").c_str()));
      curl_easy_setopt(curl_.get(), CURLOPT_CONNECT_TO, detour_.get());
      curl_url_set(parts.get(), CURLUPART_HOST, settings_.server_name.c_str(), 0);
      url = UrlPart(parts.get(), CURLUPART_URL);
    }
    curl_easy_setopt(curl_.get(), CURLOPT_URL, url.c_str());
  }

  std::mutex mutex_;
  HttpSettings settings_;
  std::array<char, CURL_ERROR_SIZE> error_ = {};
  CurlList headers_{nullptr, curl_slist_free_all};
  CurlList detour_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, decltype(&curl_easy_cleanup)> curl_{nullptr, curl_easy_cleanup};
};

using BuiltClient = CurlClient;

#else

// Fails each call, not the Open, so that a store which has extenders can still be inspected.
class AbsentClient final : public HttpClient {
 public:
  explicit AbsentClient(const HttpSettings& /*settings*/) {}

  HttpReply Post(const std::string& /*url*/, std::string_view /*json*/) override {
    return {.status = absl::UnimplementedError("this berth was built with BERTH_WITH_HTTP=OFF")};
  }
};

using BuiltClient = AbsentClient;

#endif

}  // namespace

std::unique_ptr<HttpClient> HttpClient::Create(HttpSettings settings) {
  return std::make_unique<BuiltClient>(std::move(settings));
}

}  // namespace berth::cli
