#include "tools/http/client.h"

#include <algorithm>
#include <array>
#include <new>

#include "schema/base/text.h"
#include "tools/http/libcurl.h"

namespace berth::http {
namespace {

const Libcurl& Curl() { return *LoadLibcurl(); }

template <auto kFree>
struct FreeWith {
  void operator()(auto* pointer) const { (Curl().*kFree)(pointer); }
};
using CurlList = std::unique_ptr<curl_slist, FreeWith<&Libcurl::slist_free_all>>;
using CurlText = std::unique_ptr<char, FreeWith<&Libcurl::free>>;

void AppendTo(CurlList& list, const std::string& line) {
  // Appending to a list leaves its head where it is.
  curl_slist* const head = Curl().slist_append(list.get(), line.c_str());
  if (head == nullptr) throw std::bad_alloc();
  if (list == nullptr) list.reset(head);
}

int CodeOf(CURL* easy) {
  long code = 0;
  Curl().easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &code);
  return static_cast<int>(code);
}

std::string PartOf(CURLU* url, CURLUPart part) {
  char* text = nullptr;
  Curl().url_get(url, part, &text, 0);
  const CurlText owned(text);
  return text == nullptr ? "" : text;
}

// One request and its reply, as libcurl's callbacks see them.
struct Exchange {
  // libcurl calls this whenever it is about to send the request. It does so a second time, unasked, when a kept-alive
  // connection dies before the reply begins. The server may have acted on the first, and would refuse the second.
  static int BeforeSending(void* self, char* /*peer*/, char* /*local*/, int /*peer_port*/, int /*local_port*/) {
    Exchange& exchange = *static_cast<Exchange*>(self);
    if (exchange.request.wanted && !exchange.request.wanted()) return CURL_PREREQFUNC_ABORT;
    exchange.stopped_repeat = exchange.reply.sent && !exchange.request.repeatable;
    exchange.reply.sent = true;
    return exchange.stopped_repeat ? CURL_PREREQFUNC_ABORT : CURL_PREREQFUNC_OK;
  }

  static size_t Receive(char* bytes, size_t /*one*/, size_t size, void* self) {
    return static_cast<Exchange*>(self)->Add({bytes, size}) ? size : 0;
  }

  bool Add(std::string_view bytes) {
    std::string& body = reply.body;
    too_long = body.size() + bytes.size() > max_reply_mib << 20;
    if (too_long) return false;
    size_t searched = body.size();
    body += bytes;
    if (!request.on_line || CodeOf(easy) != 200) return true;
    size_t begin = 0;
    for (size_t end; (end = body.find('\n', searched)) != std::string::npos; searched = begin = end + 1) {
      if (!request.on_line(std::string_view(body).substr(begin, end - begin))) return false;
    }
    body.erase(0, begin);
    return true;
  }

  CURL* easy;
  const Request& request;
  size_t max_reply_mib;
  Reply reply;
  bool stopped_repeat = false;
  bool too_long = false;
};

}  // namespace

class Client::Connection {
 public:
  explicit Connection(const Settings& settings) : settings_(settings), base_url_(settings.base_url) {}

  absl::Status SetUp() {
    if (multi_ == nullptr || easy_ == nullptr) return absl::InternalError("cannot start libcurl");
    if (Set(CURLOPT_PREREQFUNCTION, Exchange::BeforeSending) != CURLE_OK) {
      return absl::FailedPreconditionError("libcurl.so.4 is too old; berth needs 7.80 or later");
    }
    Set(CURLOPT_WRITEFUNCTION, Exchange::Receive);
    Set(CURLOPT_ERRORBUFFER, error_.data());
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_USERAGENT, "berth");
    Set(CURLOPT_HTTP_VERSION, long{CURL_HTTP_VERSION_1_1});
    Set(CURLOPT_CONNECTTIMEOUT, 10L);
    // A quiet watch and a dead peer look the same without these.
    Set(CURLOPT_TCP_KEEPALIVE, 1L);
    Set(CURLOPT_TCP_KEEPIDLE, 15L);
    Set(CURLOPT_TCP_KEEPINTVL, 3L);
    Set(CURLOPT_PROXY, settings_.proxy_url.c_str());
    Set(CURLOPT_NOPROXY, "");
    SetTls();
    return settings_.server_name.empty() ? absl::OkStatus() : ExpectName(settings_.server_name);
  }

  Reply Send(const Request& request, const std::stop_token& stop) {
    Exchange exchange{easy_.get(), request, settings_.max_reply_mib};
    Set(CURLOPT_PREREQDATA, &exchange);
    Set(CURLOPT_WRITEDATA, &exchange);
    Prepare(request);
    const CURLcode result = Perform(stop);

    Reply& reply = exchange.reply;
    reply.code = CodeOf(easy_.get());
    curl_off_t seconds = 0;
    Curl().easy_getinfo(easy_.get(), CURLINFO_RETRY_AFTER, &seconds);
    reply.retry_after = std::chrono::seconds(seconds);
    reply.bad_certificate = result == CURLE_PEER_FAILED_VERIFICATION || result == CURLE_SSL_CACERT_BADFILE ||
                            result == CURLE_SSL_CERTPROBLEM;
    if (exchange.stopped_repeat) {
      reply.status = absl::UnavailableError("the connection closed before the server replied");
    } else if (exchange.too_long) {
      reply.status = absl::UnavailableError(Cat("the reply is over the limit of ", settings_.max_reply_mib, " MiB"));
    } else if (result != CURLE_OK) {
      reply.status = absl::UnavailableError(error_.front() != '\0' ? error_.data() : Curl().easy_strerror(result));
    }
    return std::move(reply);
  }

 private:
  template <typename Value>
  CURLcode Set(CURLoption option, Value value) {
    return Curl().easy_setopt(easy_.get(), option, value);
  }

  void SetTls() {
    Set(CURLOPT_SSLVERSION, long{CURL_SSLVERSION_TLSv1_2});
    Set(CURLOPT_SSL_VERIFYPEER, settings_.insecure ? 0L : 1L);
    Set(CURLOPT_SSL_VERIFYHOST, settings_.insecure ? 0L : 2L);
    if (!settings_.authority.empty()) {
      // Otherwise the system's authorities would be trusted as well.
      Set(CURLOPT_CAINFO, nullptr);
      Set(CURLOPT_CAPATH, nullptr);
    }
    SetPem(settings_.authority, CURLOPT_CAINFO, CURLOPT_CAINFO_BLOB);
    SetPem(settings_.certificate, CURLOPT_SSLCERT, CURLOPT_SSLCERT_BLOB);
    SetPem(settings_.key, CURLOPT_SSLKEY, CURLOPT_SSLKEY_BLOB);
  }

  void SetPem(const Pem& pem, CURLoption path_option, CURLoption data_option) {
    if (!pem.data.empty()) {
      curl_blob blob{.data = const_cast<char*>(pem.data.data()), .len = pem.data.size(), .flags = CURL_BLOB_COPY};
      Set(data_option, &blob);
    } else if (!pem.path.empty()) {
      Set(path_option, pem.path.c_str());
    }
  }

  // libcurl verifies the certificate against the host in the URL. So `name` goes into the URL, and CONNECT_TO leads
  // the connection to the real host.
  absl::Status ExpectName(const std::string& name) {
    const std::unique_ptr<CURLU, FreeWith<&Libcurl::url_cleanup>> url(Curl().url());
    if (Curl().url_set(url.get(), CURLUPART_URL, base_url_.c_str(), 0) != CURLUE_OK) {
      return absl::InvalidArgumentError(Cat("\"", base_url_, "\" is not a URL"));
    }
    AppendTo(connect_to_, Cat("::", PartOf(url.get(), CURLUPART_HOST), ":"));
    Set(CURLOPT_CONNECT_TO, connect_to_.get());
    if (Curl().url_set(url.get(), CURLUPART_HOST, name.c_str(), 0) != CURLUE_OK) {
      return absl::InvalidArgumentError(Cat("the TLS server name \"", name, "\" is not a host name"));
    }
    base_url_ = PartOf(url.get(), CURLUPART_URL);
    if (base_url_.ends_with('/')) base_url_.pop_back();
    return absl::OkStatus();
  }

  void Prepare(const Request& request) {
    headers_.reset();
    // An empty Expect saves a round trip for a long body.
    AppendTo(headers_, "Expect:");
    for (const std::string& header : request.headers) AppendTo(headers_, header);
    Set(CURLOPT_HTTPHEADER, headers_.get());
    if (request.body.empty()) {
      Set(CURLOPT_HTTPGET, 1L);
    } else {
      Set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      Set(CURLOPT_POSTFIELDS, request.body.data());
    }
    Set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    Set(CURLOPT_URL, (base_url_ + request.path).c_str());
    // To libcurl, 0 means never.
    Set(CURLOPT_TIMEOUT_MS, std::max<long>(1, request.timeout.count()));
  }

  // As curl_easy_perform, but `stop` interrupts it at once.
  CURLcode Perform(const std::stop_token& stop) {
    const Libcurl& curl = Curl();
    const std::stop_callback wake(stop, [&] { curl.multi_wakeup(multi_.get()); });
    error_.front() = '\0';
    curl.multi_add_handle(multi_.get(), easy_.get());
    int count = 0;
    while (curl.multi_perform(multi_.get(), &count) == CURLM_OK && count > 0 && !stop.stop_requested()) {
      curl.multi_poll(multi_.get(), nullptr, 0, 60'000, nullptr);
    }
    const CURLMsg* done = curl.multi_info_read(multi_.get(), &count);
    const CURLcode result = done == nullptr ? CURLE_ABORTED_BY_CALLBACK : done->data.result;
    curl.multi_remove_handle(multi_.get(), easy_.get());
    return result;
  }

  const Settings& settings_;
  std::string base_url_;
  std::array<char, CURL_ERROR_SIZE> error_ = {};
  CurlList headers_;
  CurlList connect_to_;
  std::unique_ptr<CURLM, FreeWith<&Libcurl::multi_cleanup>> multi_{Curl().multi_init()};
  std::unique_ptr<CURL, FreeWith<&Libcurl::easy_cleanup>> easy_{Curl().easy_init()};
};

Client::Client(Settings settings) : settings_(std::move(settings)) {}
Client::~Client() = default;

Reply Client::Send(const Request& request, const std::stop_token& stop) {
  if (connection_ == nullptr) {
    if (absl::Status status = CheckAvailable(); !status.ok()) return {.status = std::move(status)};
    auto connection = std::make_unique<Connection>(settings_);
    if (absl::Status status = connection->SetUp(); !status.ok()) return {.status = std::move(status)};
    connection_ = std::move(connection);
  }
  return connection_->Send(request, stop);
}

absl::Status CheckAvailable() { return LoadLibcurl().status(); }

std::string Escape(std::string_view text) {
  if (text.empty()) return "";
  const CurlText escaped(Curl().easy_escape(nullptr, text.data(), static_cast<int>(text.size())));
  if (escaped == nullptr) throw std::bad_alloc();
  return escaped.get();
}

}  // namespace berth::http
