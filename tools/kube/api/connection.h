// Where the API server is, whom to trust for it, and who we are.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <string>
#include <vector>

#include "tools/http/client.h"
#include "tools/kube/api/exec_plugin.h"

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
  // Only if there is neither a token nor a certificate.
  std::shared_ptr<ExecPlugin> exec;
};

// Of several files, the first that has an entry or a current-context wins. An empty `context` means that one.
absl::StatusOr<Connection> ReadKubeconfig(const std::vector<std::string>& paths, const std::string& context);

// The files that kubectl would read and that exist: those of $KUBECONFIG, or else ~/.kube/config.
std::vector<std::string> UsersKubeconfigs();

// From a pod's environment and service account.
absl::StatusOr<Connection> InClusterConnection(
    const std::string& account_directory = "/var/run/secrets/kubernetes.io/serviceaccount");

absl::StatusOr<std::string> ReadToken(const std::string& path);
// Fit for a header. `source` names it in an error.
absl::StatusOr<std::string> CleanToken(const std::string& text, const std::string& source);

}  // namespace berth::kube
