#include "tools/kube/api/connection.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <unistd.h>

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

// A kubeconfig, or one entry of it. Its paths are relative to `folder`.
struct Section {
  Json fields;
  path folder;
};

// `what` is "cluster", "user" or "context".
absl::StatusOr<Section> FindEntry(const std::vector<Section>& files, const std::string& what, const std::string& name) {
  std::vector<std::string> names;
  for (const Section& file : files) {
    for (const Json& entry : file.fields.At(what + "s").items()) {
      if (entry.At("name").text() == name) return Section{entry.At(what), file.folder};
      names.push_back(entry.At("name").text());
    }
  }
  return absl::InvalidArgumentError(Cat("no ", what, " is named \"", name, "\"; the ",
                                        files.size() == 1 ? "file has " : "files have ",
                                        names.empty() ? "none" : absl::StrJoin(names, ", ")));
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
  for (const char* field : {"auth-provider", "username", "as"}) {
    if (const Json& value = user.At(field); value.text().empty() && value.members().empty()) continue;
    return absl::InvalidArgumentError(
        Cat("the user's \"", field, "\" is not supported; use a token, a tokenFile, a client certificate or exec"));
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
  return absl::OkStatus();
}

absl::StatusOr<Json> ClusterInfoOf(const Json& cluster, const Connection& connection) {
  Json info = Json::Object({{"server", connection.server}});
  if (!connection.tls_server_name.empty()) info["tls-server-name"] = connection.tls_server_name;
  if (!connection.proxy_url.empty()) info["proxy-url"] = connection.proxy_url;
  std::string authority = connection.authority.data;
  if (!connection.authority.path.empty()) {
    BERTH_ASSIGN_OR_RETURN(authority, ReadSmallFile(connection.authority.path));
  }
  if (!authority.empty()) info["certificate-authority-data"] = absl::Base64Escape(authority);
  for (const Json& extension : cluster.At("extensions").items()) {
    if (extension.At("name").text() == "client.authentication.k8s.io/exec") info["config"] = extension.At("extension");
  }
  return info;
}

absl::Status ReadExec(const Json& exec, const path& folder, const Json& cluster, Connection& connection) {
  ExecPlugin::Command command{.api_version = exec.At("apiVersion").text(),
                              .install_hint = exec.At("installHint").text()};
  const bool beta = command.api_version == "client.authentication.k8s.io/v1beta1";
  if (!beta && command.api_version != "client.authentication.k8s.io/v1") {
    return absl::InvalidArgumentError("exec.apiVersion must be client.authentication.k8s.io/v1 or v1beta1");
  }
  const std::string& program = exec.At("command").text();
  if (program.empty()) return absl::InvalidArgumentError("exec has no command");
  // A bare name is looked for on the PATH.
  command.arguments = {program.find('/') == std::string::npos ? program : (folder / program).string()};
  for (const Json& argument : exec.At("args").items()) command.arguments.push_back(argument.text());
  for (const Json& variable : exec.At("env").items()) {
    command.environment.push_back(Cat(variable.At("name").text(), "=", variable.At("value").text()));
  }

  const std::string& mode = exec.At("interactiveMode").text();
  if (mode != "Never" && mode != "IfAvailable" && mode != "Always" && !(beta && mode.empty())) {
    return absl::InvalidArgumentError("exec.interactiveMode must be Never, IfAvailable or Always");
  }
  command.interactive = mode != "Never" && isatty(STDIN_FILENO) == 1;
  if (mode == "Always" && !command.interactive) {
    return absl::InvalidArgumentError("exec.interactiveMode is Always, and standard input is not a terminal");
  }
  if (exec.At("provideClusterInfo").AsBool()) {
    BERTH_ASSIGN_OR_RETURN(command.cluster, ClusterInfoOf(cluster, connection));
  }
  connection.exec = std::make_shared<ExecPlugin>(std::move(command));
  return absl::OkStatus();
}

absl::StatusOr<Connection> ConnectionOf(const std::vector<Section>& files, std::string context_name) {
  for (const Section& file : files) {
    if (context_name.empty()) context_name = file.fields.At("current-context").text();
  }
  if (context_name.empty()) return absl::InvalidArgumentError("there is no current-context; name one with --context");
  BERTH_ASSIGN_OR_RETURN(const Section context, FindEntry(files, "context", context_name));

  Connection connection;
  BERTH_ASSIGN_OR_RETURN(const Section cluster, FindEntry(files, "cluster", context.fields.At("cluster").text()));
  BERTH_RETURN_IF_ERROR(ReadCluster(cluster.fields, cluster.folder, connection));
  const std::string& name = context.fields.At("user").text();
  if (name.empty()) return connection;
  BERTH_ASSIGN_OR_RETURN(const Section user, FindEntry(files, "user", name));
  BERTH_RETURN_IF_ERROR(ReadUser(user.fields, user.folder, connection));
  if (const Json& exec = user.fields.At("exec");
      !exec.is_null() && connection.token.empty() && connection.key.empty()) {
    BERTH_RETURN_IF_ERROR(ReadExec(exec, user.folder, cluster.fields, connection));
  }
  if ((!connection.token.empty() || connection.exec != nullptr) && connection.server.starts_with("http://")) {
    return absl::InvalidArgumentError(Cat("the token would go to ", connection.server, " unencrypted; use https"));
  }
  return connection;
}

}  // namespace

absl::StatusOr<Connection> ReadKubeconfig(const std::vector<std::string>& paths, const std::string& context) {
  std::vector<Section> files;
  for (const std::string& name : paths) {
    BERTH_ASSIGN_OR_RETURN(const std::string text, ReadSmallFile(name));
    absl::StatusOr<Json> file = Json::Parse(text);
    if (!file.ok()) return absl::InvalidArgumentError(Cat(name, ": ", file.status().message()));
    files.push_back({*std::move(file), path(name).parent_path()});
  }
  absl::StatusOr<Connection> connection = ConnectionOf(files, context);
  if (connection.ok()) return connection;
  return absl::InvalidArgumentError(Cat(absl::StrJoin(paths, ", "), ": ", connection.status().message()));
}

std::vector<std::string> UsersKubeconfigs() {
  std::vector<std::string> paths;
  if (const char* listed = std::getenv("KUBECONFIG"); listed != nullptr && *listed != 0) {
    paths = absl::StrSplit(listed, ':', absl::SkipEmpty());
  } else if (const char* home = std::getenv("HOME"); home != nullptr && *home != 0) {
    paths = {Cat(home, "/.kube/config")};
  }
  // One that cannot be looked at stays, so that the error is shown.
  std::erase_if(paths, [](const std::string& name) { return access(name.c_str(), F_OK) != 0 && errno == ENOENT; });
  return paths;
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

absl::StatusOr<std::string> CleanToken(const std::string& text, const std::string& source) {
  std::string token(absl::StripAsciiWhitespace(text));
  if (token.empty()) return absl::InvalidArgumentError(Cat(source, " is empty"));
  if (std::ranges::any_of(token, absl::ascii_iscntrl)) {
    return absl::InvalidArgumentError(Cat(source, " holds a line break or another control character"));
  }
  return token;
}

absl::StatusOr<std::string> ReadToken(const std::string& path) {
  BERTH_ASSIGN_OR_RETURN(const std::string text, ReadSmallFile(path));
  return CleanToken(text, path);
}

}  // namespace berth::kube
