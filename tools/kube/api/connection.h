// Where the API server is, whom to trust for it, and who we are.
#pragma once

#include <absl/status/statusor.h>

#include <string>

#include "tools/http/client.h"

namespace berth::kube {

struct Connection {
  // Without a final slash.
  std::string server;
  std::string tls_server_name;
  std::string proxy_url;
  // If empty, the system's authorities.
  http::Pem authority;
  http::Pem certificate;
  http::Pem key;
  std::string token;
  // Wins over `token` whenever it can be read.
  std::string token_file;
};

// An empty `context` means the file's current one.
absl::StatusOr<Connection> ReadKubeconfig(const std::string& path, const std::string& context);

// From a pod's environment and service account.
absl::StatusOr<Connection> InClusterConnection(
    const std::string& account_directory = "/var/run/secrets/kubernetes.io/serviceaccount");

absl::StatusOr<std::string> ReadToken(const std::string& path);

}  // namespace berth::kube
