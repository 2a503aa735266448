#include "tools/kube/api/connection.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <system_error>
#include <vector>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "schema/json/json.h"

namespace berth::kube {
namespace {

using schema::Json;
using std::filesystem::path;

absl::StatusOr<std::string> ReadSmallFile(const std::string& name) {
  constexpr size_t kLimit = 16 << 20;
  std::ifstream file(name, std::ios::binary);
  std::string text;
  for (char block[4096]; file && text.size() <= kLimit;) {
    file.read(block, sizeof block);
    text.append(block, file.gcount());
  }
  if (text.size() > kLimit) return absl::InvalidArgumentError(Cat(name, " is larger than 16 MiB"));
  if (file.eof()) return text;
  return absl::InvalidArgumentError(Cat("cannot read ", name, ": ", std::generic_category().message(errno)));
}

absl::StatusOr<std::string> CleanToken(const std::string& text, const std::string& source) {
  std::string token(absl::StripAsciiWhitespace(text));
  if (token.empty()) return absl::InvalidArgumentError(Cat(source, " is empty"));
  if (std::ranges::any_of(token, absl::ascii_iscntrl)) {
    return absl::InvalidArgumentError(Cat(source, " holds a line break or another control character"));
  }
  return token;
}

// `what` is "cluster", "user" or "context".
absl::StatusOr<Json> FindEntry(const Json& file, const std::string& what, const std::string& name) {
  std::vector<std::string> names;
  for (const Json& entry : file.At(what + "s").items()) {
    if (entry.At("name").text() == name) return entry.At(what);
    names.push_back(entry.At("name").text());
  }
  return absl::InvalidArgumentError(
      Cat("no ", what, " is named \"", name, "\"; the file has ", names.empty() ? "none" : absl::StrJoin(names, ", ")));
}

absl::StatusOr<http::Pem> ReadPem(const Json& entry, const std::string& field, const path& folder) {
  http::Pem pem;
  if (const std::string& encoded = entry.At(field + "-data").text(); !encoded.empty()) {
    if (!absl::Base64Unescape(encoded, &pem.data)) return absl::InvalidArgumentError(field + "-data is not base64");
  } else if (const std::string& name = entry.At(field).text(); !name.empty()) {
    pem.path = folder / name;
    BERTH_RETURN_IF_ERROR(ReadSmallFile(pem.path).status());
  }
  return pem;
}

absl::Status ReadCluster(const Json& cluster, const path& folder, Connection& connection) {
  if (cluster.At("insecure-skip-tls-verify").AsBool()) {
    return absl::InvalidArgumentError("insecure-skip-tls-verify is not supported; give a certificate-authority");
  }
  std::string& server = connection.server = cluster.At("server").text();
  if (server.empty()) return absl::InvalidArgumentError("the cluster has no server");
  if (server.find("://") == std::string::npos) server.insert(0, "https://");
  if (!server.starts_with("https://") && !server.starts_with("http://")) {
    return absl::InvalidArgumentError(Cat("the server ", server, " is neither https nor http"));
  }
  while (server.ends_with('/')) server.pop_back();
  connection.tls_server_name = cluster.At("tls-server-name").text();
  connection.proxy_url = cluster.At("proxy-url").text();
  BERTH_ASSIGN_OR_RETURN(connection.authority, ReadPem(cluster, "certificate-authority", folder));
  return absl::OkStatus();
}

absl::Status ReadUser(const Json& user, const path& folder, Connection& connection) {
  for (const char* field : {"exec", "auth-provider", "username", "as"}) {
    if (const Json& value = user.At(field); value.text().empty() && value.members().empty()) continue;
    return absl::InvalidArgumentError(
        Cat("the user's \"", field, "\" is not supported; use a token, a tokenFile or a client certificate"));
  }
  BERTH_ASSIGN_OR_RETURN(connection.certificate, ReadPem(user, "client-certificate", folder));
  BERTH_ASSIGN_OR_RETURN(connection.key, ReadPem(user, "client-key", folder));
  if (connection.certificate.empty() != connection.key.empty()) {
    return absl::InvalidArgumentError("the user needs both a client-certificate and a client-key, or neither");
  }
  if (const std::string& token = user.At("token").text(); !token.empty()) {
    BERTH_ASSIGN_OR_RETURN(connection.token, CleanToken(token, "the token"));
  }
  if (const std::string& name = user.At("tokenFile").text(); !name.empty()) connection.token_file = folder / name;
  if (connection.token.empty() && !connection.token_file.empty()) {
    BERTH_ASSIGN_OR_RETURN(connection.token, ReadToken(connection.token_file));
  }
  if (!connection.token.empty() && connection.server.starts_with("http://")) {
    return absl::InvalidArgumentError(Cat("the token would go to ", connection.server, " unencrypted; use https"));
  }
  return absl::OkStatus();
}

absl::StatusOr<Connection> ParseKubeconfig(const std::string& text, const path& folder, std::string context_name) {
  BERTH_ASSIGN_OR_RETURN(const Json file, Json::Parse(text));
  if (context_name.empty()) context_name = file.At("current-context").text();
  if (context_name.empty()) return absl::InvalidArgumentError("there is no current-context; name one with --context");
  BERTH_ASSIGN_OR_RETURN(const Json context, FindEntry(file, "context", context_name));

  Connection connection;
  BERTH_ASSIGN_OR_RETURN(const Json cluster, FindEntry(file, "cluster", context.At("cluster").text()));
  BERTH_RETURN_IF_ERROR(ReadCluster(cluster, folder, connection));
  if (const std::string& name = context.At("user").text(); !name.empty()) {
    BERTH_ASSIGN_OR_RETURN(const Json user, FindEntry(file, "user", name));
    BERTH_RETURN_IF_ERROR(ReadUser(user, folder, connection));
  }
  return connection;
}

}  // namespace

absl::StatusOr<Connection> ReadKubeconfig(const std::string& path, const std::string& context) {
  BERTH_ASSIGN_OR_RETURN(const std::string text, ReadSmallFile(path));
  absl::StatusOr<Connection> connection = ParseKubeconfig(text, std::filesystem::path(path).parent_path(), context);
  if (!connection.ok()) return absl::InvalidArgumentError(Cat(path, ": ", connection.status().message()));
  return connection;
}

absl::StatusOr<Connection> InClusterConnection(const std::string& account_directory) {
  const char* host = std::getenv("KUBERNETES_SERVICE_HOST");
  const char* port = std::getenv("KUBERNETES_SERVICE_PORT");
  if (host == nullptr || port == nullptr || *host == 0 || *port == 0) {
    return absl::InvalidArgumentError("not in a pod (KUBERNETES_SERVICE_HOST or _PORT is unset); give --kubeconfig");
  }
  const bool ipv6 = std::string_view(host).find(':') != std::string_view::npos;
  Connection connection{.server = Cat("https://", ipv6 ? Cat("[", host, "]") : host, ":", port),
                        .authority = {.path = account_directory + "/ca.crt"},
                        .token_file = account_directory + "/token"};
  BERTH_RETURN_IF_ERROR(ReadSmallFile(connection.authority.path).status());
  BERTH_ASSIGN_OR_RETURN(connection.token, ReadToken(connection.token_file));
  return connection;
}

absl::StatusOr<std::string> ReadToken(const std::string& path) {
  BERTH_ASSIGN_OR_RETURN(const std::string text, ReadSmallFile(path));
  return CleanToken(text, path);
}

}  // namespace berth::kube
