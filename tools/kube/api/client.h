// One kept-alive connection to the API server.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>

#include "berth/batch.h"
#include "schema/json/json.h"
#include "tools/http/client.h"
#include "tools/kube/api/connection.h"
#include "tools/kube/api/pacing.h"

namespace berth::kube {

using schema::Json;

inline constexpr std::chrono::seconds kRequestTimeout(30);

// What every Client of one API server shares.
struct ApiServer {
  const Connection connection;
  // No request but a GET is sent.
  const bool read_only = false;
  std::atomic<uint64_t> requests = 0;
  std::atomic<uint64_t> failed_requests = 0;
};

struct Request {
  std::string method = "GET";
  std::string path;
  std::string body;
  std::string content_type = "application/json";
  Duration timeout = kRequestTimeout;
  // How often to ask while the answer is 429.
  int tries = 5;
  // If set, takes a successful answer line by line as it comes, and returns false to hang up.
  std::function<bool(std::string_view)> on_line;
};

struct Response {
  bool ok() const { return code / 100 == 2; }
  // The server understood and said no, so asking again will not help.
  bool rejected() const { return code / 100 == 4 && code != 401 && code != 408 && code != 429; }
  // A write may or may not have happened.
  bool in_doubt() const { return code == 0 ? sent : code >= 500; }
  // Null unless the body is JSON.
  Json json() const;
  // The server's own message where there is one.
  std::string Describe() const;

  // 0 if no whole answer came; `error` then says why.
  int code = 0;
  std::string body;
  std::string error;
  bool sent = false;
  // The server's certificate is not trusted, or our credentials cannot be had or used.
  bool bad_credentials = false;
};

// Not thread-safe. Every call returns promptly once `stop` is requested.
class Client {
 public:
  Client(ApiServer& server, Pacer& pacer, std::stop_token stop);

  // Waits out any Retry-After first. A write is sent again only after a 429 or a 401: neither was carried out.
  Response Send(const Request& request);
  Response Get(std::string path) { return Send({.path = std::move(path)}); }
  // Tells the server too when we will give up, so that a write cannot land long afterwards.
  // A PATCH is a strategic merge if `body` is an object, and a JSON patch if it is an array.
  Response Write(const char* method, const std::string& path, const Json& body);

  // From now on, a request is sent only if `wanted` holds at that moment.
  void OnlyWhile(std::function<bool()> wanted) { wanted_ = std::move(wanted); }
  // Waits for the caller's turn, and says whether a request would be sent now. For one that goes by another way.
  bool Admit();
  const std::stop_token& stop() const { return stop_; }

 private:
  absl::Status Authenticate();
  Response SendOnce(const Request& request);

  ApiServer& server_;
  Pacer& pacer_;
  std::stop_token stop_;
  std::function<bool()> wanted_;
  std::string token_;
  // From the exec plugin.
  std::shared_ptr<const Credential> credential_;
  std::optional<http::Client> http_;
};

// "PREFIX/namespaces/shop/pods/cart".
std::string PathBelow(std::string_view prefix, std::string_view plural, const ObjectRef& object);
inline std::string CorePath(std::string_view plural, const ObjectRef& object) {
  return PathBelow("/api/v1", plural, object);
}
// Whether the first resourceVersion is known to be older. Those of one kind are whole numbers that grow.
bool IsOlder(std::string_view version, std::string_view other);
// An empty patch that the API server rejects with 409 if `object` has changed since we read it.
Json PatchOf(const Json& object);
// The present, as a MicroTime.
std::string MicroTimeNow();

}  // namespace berth::kube
