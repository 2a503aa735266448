#include "tools/kube/client.h"

#include <absl/time/clock.h>
#include <absl/time/time.h>
#include <curl/curl.h>

#include <algorithm>

#include "schema/base/text.h"

namespace berth::kube {
namespace {

constexpr curl_off_t kLongestRetryAfterSeconds = 120;
// A page of 500 objects, each near etcd's limit.
constexpr size_t kLargestAnswer = size_t{1} << 30;

template <auto Free>
struct FreeWith {
  void operator()(auto* pointer) const { Free(pointer); }
};
using CurlList = std::unique_ptr<curl_slist, FreeWith<curl_slist_free_all>>;
using CurlText = std::unique_ptr<char, FreeWith<curl_free>>;

void AppendTo(CurlList& list, const std::string& line) { list.reset(curl_slist_append(list.release(), line.c_str())); }

int CodeOf(CURL* easy) {
  long code = 0;
  curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &code);
  return static_cast<int>(code);
}

struct Receiver {
  static size_t Take(char* bytes, size_t /*one*/, size_t size, void* self) {
    return static_cast<Receiver*>(self)->Add({bytes, size}) ? size : 0;
  }

  bool Add(std::string_view bytes) {
    size_t searched = body.size();
    body += bytes;
    if (request.on_line && CodeOf(easy) == 200) {
      size_t begin = 0;
      for (size_t end; (end = body.find('\n', searched)) != std::string::npos; searched = begin = end + 1) {
        if (!request.on_line(std::string_view(body).substr(begin, end - begin))) return false;
      }
      body.erase(0, begin);
    }
    return body.size() <= kLargestAnswer;
  }

  CURL* easy;
  const Request& request;
  std::string& body;
};

void SetPem(CURL* easy, const Connection::Pem& pem, CURLoption path_option, CURLoption data_option) {
  if (!pem.path.empty()) curl_easy_setopt(easy, path_option, pem.path.c_str());
  if (pem.data.empty()) return;
  curl_blob blob{.data = const_cast<char*>(pem.data.data()), .len = pem.data.size(), .flags = CURL_BLOB_COPY};
  curl_easy_setopt(easy, data_option, &blob);
}

void SetTls(CURL* easy, const Connection& connection) {
  curl_easy_setopt(easy, CURLOPT_SSLVERSION, CURL_SSLVERSION_TLSv1_2);
  if (!connection.authority.empty()) {
    // Otherwise the system's authorities would be trusted as well.
    curl_easy_setopt(easy, CURLOPT_CAINFO, nullptr);
    curl_easy_setopt(easy, CURLOPT_CAPATH, nullptr);
  }
  SetPem(easy, connection.authority, CURLOPT_CAINFO, CURLOPT_CAINFO_BLOB);
  SetPem(easy, connection.certificate, CURLOPT_SSLCERT, CURLOPT_SSLCERT_BLOB);
  SetPem(easy, connection.key, CURLOPT_SSLKEY, CURLOPT_SSLKEY_BLOB);
}

std::string PartOf(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  curl_url_get(url, part, &text, 0);
  const CurlText owned(text);
  return text == nullptr ? "" : text;
}

bool IsCertificateFault(CURLcode result) {
  return result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE ||
         result == CURLE_SSL_CERTPROBLEM;
}

}  // namespace

struct Client::Handles {
  explicit Handles(const Connection& connection) : base_url(connection.server) {
    CURL* handle = easy.get();
    curl_easy_setopt(handle, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(handle, CURLOPT_USERAGENT, "berth");
    curl_easy_setopt(handle, CURLOPT_HTTP_VERSION, CURL_HTTP_VERSION_1_1);
    curl_easy_setopt(handle, CURLOPT_ERRORBUFFER, error);
    curl_easy_setopt(handle, CURLOPT_WRITEFUNCTION, Receiver::Take);
    curl_easy_setopt(handle, CURLOPT_CONNECTTIMEOUT, 10L);
    // A quiet watch and a dead peer look the same without these.
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPALIVE, 1L);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPIDLE, 15L);
    curl_easy_setopt(handle, CURLOPT_TCP_KEEPINTVL, 3L);
    if (!connection.proxy_url.empty()) curl_easy_setopt(handle, CURLOPT_PROXY, connection.proxy_url.c_str());
    if (!connection.tls_server_name.empty()) ExpectName(connection.tls_server_name);
    SetTls(handle, connection);
  }

  // libcurl verifies the name in the URL, so that takes the name, and the connection goes to the real host.
  void ExpectName(const std::string& name) {
    const std::unique_ptr<CURLU, FreeWith<curl_url_cleanup>> url(curl_url());
    if (curl_url_set(url.get(), CURLUPART_URL, base_url.c_str(), 0) != CURLUE_OK) return;
    AppendTo(connect_to, Cat("::", PartOf(url.get(), CURLUPART_HOST), ":"));
    curl_easy_setopt(easy.get(), CURLOPT_CONNECT_TO, connect_to.get());
    const bool named = curl_url_set(url.get(), CURLUPART_HOST, name.c_str(), 0) == CURLUE_OK;
    base_url = named ? PartOf(url.get(), CURLUPART_URL) : Cat("https://", name);
    if (base_url.ends_with('/')) base_url.pop_back();
  }

  void Prepare(const Request& request, const std::string& token) {
    headers.reset();
    AppendTo(headers, "Accept: application/json");
    AppendTo(headers, "Expect:");
    if (!token.empty()) AppendTo(headers, "Authorization: Bearer " + token);
    if (request.body.empty()) {
      curl_easy_setopt(easy.get(), CURLOPT_HTTPGET, 1L);
    } else {
      AppendTo(headers, "Content-Type: " + request.content_type);
      curl_easy_setopt(easy.get(), CURLOPT_POSTFIELDS, request.body.c_str());
    }
    curl_easy_setopt(easy.get(), CURLOPT_HTTPHEADER, headers.get());
    curl_easy_setopt(easy.get(), CURLOPT_CUSTOMREQUEST, request.method.c_str());
    curl_easy_setopt(easy.get(), CURLOPT_URL, (base_url + request.path).c_str());
    // To libcurl, 0 means never.
    const long timeout_ms = std::max<long>(1, request.timeout / std::chrono::milliseconds(1));
    curl_easy_setopt(easy.get(), CURLOPT_TIMEOUT_MS, timeout_ms);
  }

  // curl_easy_perform, but it can be interrupted at once.
  CURLcode Perform(const std::stop_token& stop) {
    const std::stop_callback wake(stop, [this] { curl_multi_wakeup(multi.get()); });
    error[0] = 0;
    curl_multi_add_handle(multi.get(), easy.get());
    int count = 0;
    while (curl_multi_perform(multi.get(), &count) == CURLM_OK && count > 0 && !stop.stop_requested()) {
      curl_multi_poll(multi.get(), nullptr, 0, 60'000, nullptr);
    }
    const CURLMsg* done = curl_multi_info_read(multi.get(), &count);
    const CURLcode result = done == nullptr ? CURLE_ABORTED_BY_CALLBACK : done->data.result;
    curl_multi_remove_handle(multi.get(), easy.get());
    return result;
  }

  std::string base_url;
  char error[CURL_ERROR_SIZE] = {};
  CurlList headers;
  CurlList connect_to;
  std::unique_ptr<CURLM, FreeWith<curl_multi_cleanup>> multi{curl_multi_init()};
  std::unique_ptr<CURL, FreeWith<curl_easy_cleanup>> easy{curl_easy_init()};
};

Json Response::json() const { return body.starts_with('{') ? Json::Parse(body).value_or(Json()) : Json(); }

std::string Response::Describe() const {
  if (code == 0) return error;
  const std::string message = json().At("message").text();
  return message.empty() ? Cat("HTTP ", code) : Cat(message, " (HTTP ", code, ")");
}

Client::Client(Context& context, Pacer& pacer, std::stop_token stop)
    : context_(context),
      pacer_(pacer),
      stop_(std::move(stop)),
      token_(context.connection.token),
      handles_(std::make_unique<Handles>(context.connection)) {}

Client::~Client() = default;

Response Client::Send(const Request& request) {
  for (int tries = 1;; ++tries) {
    if (!pacer_.Admit(stop_) || (wanted_ && !wanted_())) return {.error = "called off"};
    Response response = SendOnce(request);
    if (response.code != 429 || tries == request.tries) return response;
  }
}

Response Client::Write(const char* method, const std::string& path, const Json& body) {
  Request request{
      .method = method, .path = Cat(path, "?timeout=", kRequestTimeout.count(), "s"), .body = body.ToJson()};
  if (request.method == "PATCH") request.content_type = "application/strategic-merge-patch+json";
  return Send(request);
}

Response Client::SendOnce(const Request& request) {
  if (const std::string& file = context_.connection.token_file; !file.empty())
    token_ = ReadToken(file).value_or(token_);
  CURL* easy = handles_->easy.get();
  Response response;
  Receiver receiver{easy, request, response.body};
  curl_easy_setopt(easy, CURLOPT_WRITEDATA, &receiver);
  handles_->Prepare(request, token_);

  if (const CURLcode result = handles_->Perform(stop_); result == CURLE_OK) {
    response.code = CodeOf(easy);
  } else {
    long bytes_sent = 0;
    curl_easy_getinfo(easy, CURLINFO_REQUEST_SIZE, &bytes_sent);
    response.sent = bytes_sent > 0;
    response.bad_certificate = IsCertificateFault(result);
    response.error = handles_->error[0] == 0 ? curl_easy_strerror(result) : handles_->error;
  }

  if (response.code == 429 || response.code >= 500) {
    curl_off_t seconds = 0;
    curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &seconds);
    const curl_off_t least = response.code == 429 ? 1 : 0;
    pacer_.Pause(std::chrono::seconds(std::clamp(seconds, least, kLongestRetryAfterSeconds)));
  }
  ++context_.requests;
  // A watch is often ended from our side.
  if (!response.ok() && !response.rejected() && !(request.on_line && CodeOf(easy) == 200)) ++context_.failed_requests;
  return response;
}

std::string Escape(std::string_view text) {
  if (text.empty()) return "";
  return CurlText(curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size()))).get();
}

std::string CorePath(std::string_view plural, const ObjectRef& object) {
  const std::string scope = object.namespace_name.empty() ? "" : Cat("namespaces/", Escape(object.namespace_name), "/");
  return Cat("/api/v1/", scope, plural, "/", Escape(object.name));
}

std::string MicroTimeNow() { return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::Now(), absl::UTCTimeZone()); }

}  // namespace berth::kube
