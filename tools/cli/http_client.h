// Posts JSON to one server.
#pragma once

#include <absl/status/status.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

namespace berth::cli {

struct HttpSettings {
  // A file's path, or its contents, which win.
  struct Pem {
    std::string file;
    std::string data;
  };

  int64_t timeout_ms = 0;
  bool insecure = false;
  // The name to expect in the server's certificate, if it is not the URL's.
  std::string server_name;
  Pem authority;
  Pem certificate;
  Pem key;
};

struct HttpReply {
  // OK if a whole reply came, whatever its code.
  absl::Status status;
  // False if the server has certainly not seen the request.
  bool sent = false;
  long code = 0;
  std::string body;
};

class HttpClient {
 public:
  // Costs nothing until the first Post.
  static std::unique_ptr<HttpClient> Create(HttpSettings settings);
  virtual ~HttpClient() = default;

  // Thread-safe. Keeps its connection, follows no redirect and uses no proxy.
  virtual HttpReply Post(const std::string& url, std::string_view json) = 0;
};

}  // namespace berth::cli
