// One kept-alive connection to the API server.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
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
  // The server's certificate is not trusted, or ours cannot be used.
  bool bad_certificate = false;
};

// Not thread-safe. Every call returns promptly once `stop` is requested.
class Client {
 public:
  Client(ApiServer& server, Pacer& pacer, std::stop_token stop);

  // Waits out any Retry-After first. A write is sent again only after a 429, which says that it was not carried out.
  Response Send(const Request& request);
  Response Get(std::string path) { return Send({.path = std::move(path)}); }
  // Tells the server too when we will give up, so that a write cannot land long afterwards.
  Response Write(const char* method, const std::string& path, const Json& body);

  // From now on, a request is sent only if `wanted` holds at that moment.
  void OnlyWhile(std::function<bool()> wanted) { wanted_ = std::move(wanted); }

 private:
  Response SendOnce(const Request& request);

  ApiServer& server_;
  Pacer& pacer_;
  std::stop_token stop_;
  std::function<bool()> wanted_;
  std::string token_;
  http::Client http_;
};

// "/api/v1/namespaces/shop/pods/cart".
std::string CorePath(std::string_view plural, const ObjectRef& object);
// The present, as a MicroTime.
std::string MicroTimeNow();

}  // namespace berth::kube
