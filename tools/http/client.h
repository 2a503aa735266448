// The program's one HTTP client, for extenders and the API server.
#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <cstddef>
#include <functional>
#include <memory>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

namespace berth::http {

// A certificate or key. `data` wins over `path`. A file is read for each new connection, so it can be rotated.
struct Pem {
  bool empty() const { return data.empty() && path.empty(); }

  std::string data;
  std::string path;
};

struct Settings {
  // Requests name paths below it. Without a final slash.
  std::string base_url;
  // Empty means none. The environment is not consulted.
  std::string proxy_url;
  // Skips verifying the server's certificate.
  bool insecure = false;
  // The name to expect in the server's certificate, if it is not the URL's.
  std::string server_name;
  // If given, the only authority that is trusted. Otherwise the system's are.
  Pem authority;
  Pem certificate;
  Pem key;
  size_t max_reply_mib = 256;
};

struct Request {
  std::string method = "GET";
  std::string path;
  // "Name: value".
  std::vector<std::string> headers;
  std::string_view body;
  std::chrono::milliseconds timeout{0};
  // The request changes nothing, so it may be sent again if a kept-alive connection dies before the reply begins.
  // Any other request is sent at most once.
  bool repeatable = false;
  // If set, takes a reply of status 200 line by line as it comes, and returns false to hang up.
  std::function<bool(std::string_view)> on_line;
  // If set, is asked once the connection is made, which may have taken long. With false, nothing is sent.
  std::function<bool()> wanted;
};

struct Reply {
  // OK if a whole reply came, whatever its code.
  absl::Status status;
  // 0 if no status line came.
  int code = 0;
  std::string body;
  std::chrono::seconds retry_after{0};
  // False if the server has certainly not seen the request.
  bool sent = false;
  // The server's certificate is not trusted, or ours cannot be used.
  bool bad_certificate = false;
};

// One kept-alive connection. It follows no redirect, and needs TLS 1.2 or later for https. Not thread-safe.
class Client {
 public:
  // Costs nothing until the first Send.
  explicit Client(Settings settings);
  ~Client();

  // Returns promptly once `stop` is requested.
  Reply Send(const Request& request, const std::stop_token& stop = {});

 private:
  class Connection;

  Settings settings_;
  std::unique_ptr<Connection> connection_;
};

// Fails if no request can be made, for want of libcurl. Send does the same, so this is only for failing early.
absl::Status CheckAvailable();

// Percent-encodes a query value or one segment of a path. CheckAvailable must have succeeded.
std::string Escape(std::string_view text);

}  // namespace berth::http
