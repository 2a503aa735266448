#include "tools/kube/api/client.h"

#include <absl/time/clock.h>
#include <absl/time/time.h>

#include <algorithm>

#include "schema/base/text.h"

namespace berth::kube {
namespace {

constexpr std::chrono::seconds kLongestRetryAfter(120);
// A page of 500 objects, each near etcd's limit.
constexpr size_t kLargestAnswerMib = 1024;

http::Settings HttpSettingsOf(const Connection& connection) {
  return {.base_url = connection.server,
          .proxy_url = connection.proxy_url.empty() ? std::nullopt : std::optional(connection.proxy_url),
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
      http_(HttpSettingsOf(server.connection)) {}

Response Client::Send(const Request& request) {
  for (int tries = 1;; ++tries) {
    if (!pacer_.Admit(stop_) || (wanted_ && !wanted_())) return {.error = "called off"};
    Response response = SendOnce(request);
    if (response.code != 429 || tries == request.tries) return response;
  }
}

Response Client::Write(const char* method, const std::string& path, const Json& body) {
  Request request{
      .method = method, .path = Cat(path, "?timeout=", kRequestTimeout.count(), "s"), .body = body.ToJson()};
  if (request.method == "PATCH") request.content_type = "application/strategic-merge-patch+json";
  return Send(request);
}

Response Client::SendOnce(const Request& request) {
  const std::string& token_file = server_.connection.token_file;
  if (!token_file.empty()) token_ = ReadToken(token_file).value_or(token_);
  std::vector<std::string> headers = {"Accept: application/json"};
  if (!token_.empty()) headers.push_back("Authorization: Bearer " + token_);
  if (!request.body.empty()) headers.push_back("Content-Type: " + request.content_type);
  http::Reply reply = http_.Send({.method = request.method,
                                  .path = request.path,
                                  .headers = std::move(headers),
                                  .body = request.body,
                                  .timeout = std::chrono::duration_cast<std::chrono::milliseconds>(request.timeout),
                                  .repeatable = request.method == "GET",
                                  .on_line = request.on_line},
                                 stop_);
  Response response = {.code = reply.status.ok() ? reply.code : 0,
                       .body = std::move(reply.body),
                       .error = std::string(reply.status.message()),
                       .sent = reply.sent,
                       .bad_certificate = reply.bad_certificate};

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

std::string CorePath(std::string_view plural, const ObjectRef& object) {
  const std::string scope =
      object.namespace_name.empty() ? "" : Cat("namespaces/", http::Escape(object.namespace_name), "/");
  return Cat("/api/v1/", scope, plural, "/", http::Escape(object.name));
}

std::string MicroTimeNow() { return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", absl::Now(), absl::UTCTimeZone()); }

}  // namespace berth::kube
