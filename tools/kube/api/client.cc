#include "tools/kube/api/client.h"

#include <absl/strings/numbers.h>
#include <absl/time/clock.h>
#include <absl/time/time.h>

#include <algorithm>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/kube/api/proxy.h"

namespace berth::kube {
namespace {

constexpr std::chrono::seconds kLongestRetryAfter(120);
// A page of 500 objects, each near etcd's limit.
constexpr size_t kLargestAnswerMib = 1024;

http::Settings HttpSettingsOf(const Connection& connection) {
  return {.base_url = connection.server,
          .proxy_url = ProxyFor(connection.server, connection.proxy_url),
          .server_name = connection.tls_server_name,
          .authority = connection.authority,
          .certificate = connection.certificate,
          .key = connection.key,
          .max_reply_mib = kLargestAnswerMib};
}

}  // namespace

Json Response::json() const { return body.starts_with('{') ? Json::Parse(body).value_or(Json()) : Json(); }

std::string Response::Describe() const {
  if (code == 0) return error;
  const std::string message = json().At("message").text();
  return message.empty() ? Cat("HTTP ", code) : Cat(message, " (HTTP ", code, ")");
}

Client::Client(ApiServer& server, Pacer& pacer, std::stop_token stop)
    : server_(server),
      pacer_(pacer),
      stop_(std::move(stop)),
      token_(server.connection.token),
      http_(std::in_place, HttpSettingsOf(server.connection)) {}

Response Client::Send(const Request& request) {
  if (server_.read_only && request.method != "GET") return {.error = "this mode of berth kube only reads"};
  for (int tries = 1;; ++tries) {
    if (!pacer_.Admit(stop_)) return {.error = "called off"};
    if (const absl::Status status = Authenticate(); !status.ok()) {
      return {.error = std::string(status.message()), .bad_credentials = true};
    }
    // Asked last, since both of those can take long.
    if (wanted_ && !wanted_()) return {.error = "called off"};
    Response response = SendOnce(request);
    const bool stale = response.code == 401 && credential_ != nullptr;
    if (stale) server_.connection.exec->Discard(credential_);
    if (tries == request.tries || (response.code != 429 && !(stale && tries == 1))) return response;
  }
}

bool Client::Admit() { return pacer_.Admit(stop_) && (!wanted_ || wanted_()); }

absl::Status Client::Authenticate() {
  const Connection& connection = server_.connection;
  if (!connection.token_file.empty()) token_ = ReadToken(connection.token_file).value_or(token_);
  if (connection.exec == nullptr) return absl::OkStatus();
  BERTH_ASSIGN_OR_RETURN(std::shared_ptr<const Credential> credential, connection.exec->Get(stop_));
  // A certificate is shown only when a connection is made.
  if (credential->certificate != (credential_ != nullptr ? credential_->certificate : "")) {
    http::Settings settings = HttpSettingsOf(connection);
    settings.certificate.data = credential->certificate;
    settings.key.data = credential->key;
    http_.emplace(std::move(settings));
  }
  token_ = credential->token;
  credential_ = std::move(credential);
  return absl::OkStatus();
}

Response Client::Write(const char* method, const std::string& path, const Json& body) {
  Request request{
      .method = method, .path = Cat(path, "?timeout=", kRequestTimeout.count(), "s"), .body = body.ToJson()};
  if (request.method == "PATCH") {
    request.content_type =
        body.items().empty() ? "application/strategic-merge-patch+json" : "application/json-patch+json";
  }
  return Send(request);
}

Response Client::SendOnce(const Request& request) {
  std::vector<std::string> headers = {"Accept: application/json"};
  if (!token_.empty()) headers.push_back("Authorization: Bearer " + token_);
  if (!request.body.empty()) headers.push_back("Content-Type: " + request.content_type);
  http::Reply reply = http_->Send({.method = request.method,
                                   .path = request.path,
                                   .headers = std::move(headers),
                                   .body = request.body,
                                   .timeout = std::chrono::duration_cast<std::chrono::milliseconds>(request.timeout),
                                   .repeatable = request.method == "GET",
                                   .on_line = request.on_line,
                                   .wanted = wanted_},
                                  stop_);
  Response response = {.code = reply.status.ok() ? reply.code : 0,
                       .body = std::move(reply.body),
                       .error = std::string(reply.status.message()),
                       .sent = reply.sent,
                       .bad_credentials = reply.bad_certificate};

  if (response.code == 429 || response.code >= 500) {
    const std::chrono::seconds least(response.code == 429 ? 1 : 0);
    pacer_.Pause(std::clamp(reply.retry_after, least, kLongestRetryAfter));
  }
  ++server_.requests;
  // A watch that had begun has not failed, however it ended: we often hang up ourselves.
  const bool watched = request.on_line && reply.code == 200;
  if (!response.ok() && !response.rejected() && !watched) ++server_.failed_requests;
  return response;
}

std::string PathBelow(std::string_view prefix, std::string_view plural, const ObjectRef& object) {
  const std::string scope =
      object.namespace_name.empty() ? "" : Cat("namespaces/", http::Escape(object.namespace_name), "/");
  return Cat(prefix, "/", scope, plural, "/", http::Escape(object.name));
}

bool IsOlder(std::string_view version, std::string_view other) {
  uint64_t first = 0;
  uint64_t second = 0;
  return absl::SimpleAtoi(ToAbsl(version), &first) && absl::SimpleAtoi(ToAbsl(other), &second) && first < second;
}

Json PatchOf(const Json& object) {
  Json patch;
  patch["metadata"]["resourceVersion"] = object.At("metadata").At("resourceVersion");
  return patch;
}

std::string MicroTimeNow() { return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::Now(), absl::UTCTimeZone()); }

}  // namespace berth::kube
