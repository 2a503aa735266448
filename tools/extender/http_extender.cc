#include "tools/extender/http_extender.h"

#include <absl/strings/escaping.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "schema/base/scalars.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "schema/json/json.h"
#include "tools/http/client.h"

namespace berth::extender {
namespace {

using schema::Json;

constexpr int64_t kDefaultHttpTimeoutMs = 5'000;

// Go's JSON decoder matches field names in any case, and extenders rely on that.
const Json& GoField(const Json& object, absl::string_view name) {
  for (const auto& [key, value] : object.members()) {
    if (absl::EqualsIgnoreCase(key, name)) return value;
  }
  static const Json absent;
  return absent;
}

absl::StatusOr<Json> PodForExtender(const PodView& pod) {
  BERTH_ASSIGN_OR_RETURN(const std::string manifest, pod.json());
  BERTH_ASSIGN_OR_RETURN(Json json, Json::Parse(manifest));
  json["metadata"]["name"] = pod.name();
  json["metadata"]["namespace"] = pod.namespace_name();
  json["metadata"]["uid"] = pod.uid();
  json["spec"]["priority"] = pod.priority();
  return json;
}

absl::StatusOr<int64_t> HttpTimeoutMs(const Json& timeout) {
  int64_t milliseconds = 0;
  if (timeout.type() == Json::Type::kNumber) {
    // The first versions of the configuration gave nanoseconds.
    milliseconds = timeout.AsInt() > 0 ? std::max<int64_t>(timeout.AsInt() / 1'000'000, 1) : 0;
  } else if (!timeout.is_null()) {
    const absl::StatusOr<int64_t> parsed = schema::ParseDurationMs(timeout.text());
    if (!parsed.ok()) return absl::InvalidArgumentError(Cat("httpTimeout: ", parsed.status().message()));
    milliseconds = *parsed;
  }
  return milliseconds > 0 ? milliseconds : kDefaultHttpTimeoutMs;
}

absl::StatusOr<http::Pem> PemFrom(const Json& tls, std::string_view name) {
  http::Pem pem = {.path = tls.At(Cat(name, "File")).text()};
  if (absl::Base64Unescape(tls.At(Cat(name, "Data")).text(), &pem.data)) return pem;
  return absl::InvalidArgumentError(Cat("tlsConfig.", name, "Data is not base64"));
}

absl::StatusOr<http::Settings> HttpSettingsFrom(const Json& entry) {
  const std::string& url = entry.At("urlPrefix").text();
  if (!absl::StartsWithIgnoreCase(url, "http://") && !absl::StartsWithIgnoreCase(url, "https://")) {
    return absl::InvalidArgumentError("urlPrefix must begin with http:// or https://");
  }
  const Json& tls = entry.At("tlsConfig");
  http::Settings settings = {.base_url = url.substr(0, url.find_last_not_of('/') + 1),
                             .insecure = tls.At("insecure").AsBool(),
                             .server_name = tls.At("serverName").text()};
  BERTH_ASSIGN_OR_RETURN(settings.authority, PemFrom(tls, "ca"));
  BERTH_ASSIGN_OR_RETURN(settings.certificate, PemFrom(tls, "cert"));
  BERTH_ASSIGN_OR_RETURN(settings.key, PemFrom(tls, "key"));
  return settings;
}

class HttpExtender {
 public:
  HttpExtender(Json entry, http::Settings settings, std::chrono::milliseconds timeout)
      : entry_(std::move(entry)),
        names_only_(entry_.At("nodeCacheCapable").AsBool()),
        timeout_(timeout),
        client_(std::move(settings)) {}

  bool Has(std::string_view verb) const { return !entry_.At(verb).text().empty(); }

  absl::StatusOr<Extender::Rejections> Filter(const PodView& pod, std::span<const NodeView> nodes) {
    BERTH_ASSIGN_OR_RETURN(const std::string request, NodesRequest(pod, nodes));
    BERTH_ASSIGN_OR_RETURN(const Json reply, Call("filterVerb", request, Json::Type::kObject));
    if (const std::string& error = GoField(reply, "Error").text(); !error.empty()) return absl::UnknownError(error);

    std::set<std::string> passed = PassedNodes(reply);
    std::map<std::string, Verdict> stated;
    for (const auto& [node, reason] : GoField(reply, "FailedNodes").members()) {
      stated[node] = Verdict::Unschedulable(reason.text());
    }
    for (const auto& [node, reason] : GoField(reply, "FailedAndUnresolvableNodes").members()) {
      stated[node] = Verdict::Unresolvable(reason.text());
    }
    Extender::Rejections rejections;
    for (const NodeView& node : nodes) {
      const std::string name(node.name());
      if (passed.erase(name) > 0) continue;
      const auto found = stated.find(name);
      rejections[name] =
          found != stated.end() ? found->second : Verdict::Unschedulable("node(s) were rejected by an extender");
    }
    if (!passed.empty())
      return Failure("filterVerb", Cat("it passed \"", *passed.begin(), "\", which it was not offered"));
    return rejections;
  }

  absl::StatusOr<std::map<std::string, int64_t>> Prioritize(const PodView& pod, std::span<const NodeView> nodes) {
    BERTH_ASSIGN_OR_RETURN(const std::string request, NodesRequest(pod, nodes));
    BERTH_ASSIGN_OR_RETURN(const Json reply, Call("prioritizeVerb", request, Json::Type::kArray));
    std::map<std::string, int64_t> scores;
    for (const Json& item : reply.items()) scores[GoField(item, "Host").text()] = GoField(item, "Score").AsInt();
    return scores;
  }

  absl::Status Preempt(const PodView& pod, Extender::Victims& victims) {
    BERTH_ASSIGN_OR_RETURN(const std::string request, VictimsRequest(pod, victims));
    BERTH_ASSIGN_OR_RETURN(const Json reply, Call("preemptVerb", request, Json::Type::kObject));
    Extender::Victims kept;
    for (const auto& [node, chosen] : GoField(reply, "NodeNameToMetaVictims").members()) {
      const auto offered = victims.find(node);
      if (offered == victims.end())
        return Failure("preemptVerb", Cat("it kept \"", node, "\", which it was not offered"));
      std::set<std::string> uids;
      for (const Json& victim : GoField(chosen, "Pods").items()) uids.insert(GoField(victim, "UID").text());
      std::vector<PodView>& pods = kept[node];
      for (const PodView& victim : offered->second) {
        if (uids.erase(std::string(victim.uid())) > 0) pods.push_back(victim);
      }
      if (!uids.empty())
        return Failure("preemptVerb", Cat("\"", *uids.begin(), "\" is not a victim that it was offered"));
    }
    victims = std::move(kept);
    return absl::OkStatus();
  }

  Outcome Bind(const Effect& effect, std::string& reason) {
    if (effect.sent) {
      reason = "an earlier request got no answer, and is not sent again";
      return Outcome::kSent;
    }
    const Json request = Json::Object({{"PodName", effect.pod.name},
                                       {"PodNamespace", effect.pod.namespace_name},
                                       {"PodUID", effect.uid},
                                       {"Node", effect.node}});
    const http::Reply reply = Post("bindVerb", request.ToJson(), /*repeatable=*/false);
    const absl::StatusOr<Json> answer = Decode("bindVerb", reply, Json::Type::kObject);
    reason = answer.ok() ? GoField(*answer, "Error").text() : std::string(answer.status().message());
    if (answer.ok() && reason.empty()) return Outcome::kDone;
    // After a timeout, a broken reply or a server's error, the pod may be bound all the same.
    const bool turned_away = answer.ok() || !reply.sent || (reply.code >= 300 && reply.code < 500);
    // A process that died may have sent this bind before, and then a refusal only means "already assigned".
    return turned_away && !effect.repeat ? Outcome::kRefused : Outcome::kSent;
  }

 private:
  http::Reply Post(std::string_view verb, std::string_view json, bool repeatable) {
    const std::lock_guard lock(mutex_);
    return client_.Send({.method = "POST",
                         .path = "/" + entry_.At(verb).text(),
                         .headers = {"Content-Type: application/json"},
                         .body = json,
                         .timeout = timeout_,
                         .repeatable = repeatable});
  }

  absl::Status Failure(std::string_view verb, std::string_view cause) const {
    return absl::UnavailableError(Cat(entry_.At(verb).text(), ": ", cause));
  }

  absl::StatusOr<Json> Decode(std::string_view verb, const http::Reply& reply, Json::Type expected) const {
    if (!reply.status.ok()) return Failure(verb, ToStd(reply.status.message()));
    if (reply.code != 200) return Failure(verb, Cat("HTTP status ", reply.code));
    absl::StatusOr<Json> json = Json::Parse(reply.body);
    // Go encodes a result that was never filled in as null.
    if (json.ok() && (json->type() == expected || absl::StartsWith(reply.body, "null"))) return json;
    return Failure(verb, Cat("the reply is not a JSON ", expected == Json::Type::kArray ? "array" : "object"));
  }

  absl::StatusOr<Json> Call(std::string_view verb, const std::string& request, Json::Type expected) {
    return Decode(verb, Post(verb, request, /*repeatable=*/true), expected);
  }

  // Nodes' manifests are JSON already, and there may be thousands: they are joined, not parsed.
  absl::StatusOr<std::string> NodesRequest(const PodView& pod, std::span<const NodeView> nodes) const {
    BERTH_ASSIGN_OR_RETURN(const Json manifest, PodForExtender(pod));
    std::string items;
    for (const NodeView& node : nodes) {
      BERTH_ASSIGN_OR_RETURN(const std::string item, names_only_ ? Json(node.name()).ToJson() : node.json());
      absl::StrAppend(&items, items.empty() ? "" : ",", item);
    }
    return Cat(R"({"Pod":)", manifest.ToJson(),
               names_only_ ? R"(,"Nodes":null,"NodeNames":[)" : R"(,"Nodes":{"items":[)", items,
               names_only_ ? "]}" : R"(]},"NodeNames":null})");
  }

  absl::StatusOr<std::string> VictimsRequest(const PodView& pod, const Extender::Victims& victims) const {
    Json request = Json::Object({{"Pod", {}}, {"NodeNameToVictims", {}}, {"NodeNameToMetaVictims", {}}});
    BERTH_ASSIGN_OR_RETURN(request["Pod"], PodForExtender(pod));
    for (const auto& [node, pods] : victims) {
      Json listed = Json::Array();
      for (const PodView& victim : pods) {
        BERTH_ASSIGN_OR_RETURN(Json item, names_only_ ? Json::Object({{"UID", victim.uid()}}) : PodForExtender(victim));
        listed.Append(std::move(item));
      }
      request[names_only_ ? "NodeNameToMetaVictims" : "NodeNameToVictims"][node] =
          Json::Object({{"Pods", std::move(listed)}, {"NumPDBViolations", victims.budget_violations.at(node)}});
    }
    return request.ToJson();
  }

  std::set<std::string> PassedNodes(const Json& reply) const {
    std::set<std::string> names;
    if (const Json& listed = GoField(reply, "NodeNames"); names_only_ && !listed.is_null()) {
      for (const Json& name : listed.items()) names.insert(name.text());
      return names;
    }
    for (const Json& node : GoField(GoField(reply, "Nodes"), "items").items()) {
      names.insert(node.At("metadata").At("name").text());
    }
    return names;
  }

  const Json entry_;
  const bool names_only_;
  const std::chrono::milliseconds timeout_;
  std::mutex mutex_;
  http::Client client_;
};

absl::StatusOr<std::shared_ptr<HttpExtender>> MakeExtender(const Json& entry) {
  BERTH_ASSIGN_OR_RETURN(http::Settings settings, HttpSettingsFrom(entry));
  BERTH_ASSIGN_OR_RETURN(const int64_t timeout_ms, HttpTimeoutMs(entry.At("httpTimeout")));
  return std::make_shared<HttpExtender>(entry, std::move(settings), std::chrono::milliseconds(timeout_ms));
}

}  // namespace

absl::StatusOr<Extender> ConnectHttpExtender(std::string_view entry_json) {
  BERTH_ASSIGN_OR_RETURN(const Json entry, Json::Parse(entry_json));
  const absl::StatusOr<std::shared_ptr<HttpExtender>> made = MakeExtender(entry);
  if (!made.ok()) {
    return absl::InvalidArgumentError(
        Cat("extender \"", entry.At("urlPrefix").text(), "\": ", made.status().message()));
  }
  const std::shared_ptr<HttpExtender>& http = *made;
  Extender extender;
  if (http->Has("filterVerb")) extender.filter = std::bind_front(&HttpExtender::Filter, http);
  if (http->Has("prioritizeVerb")) extender.prioritize = std::bind_front(&HttpExtender::Prioritize, http);
  if (http->Has("preemptVerb")) extender.preempt = std::bind_front(&HttpExtender::Preempt, http);
  if (http->Has("bindVerb")) extender.bind = std::bind_front(&HttpExtender::Bind, http);
  return extender;
}

}  // namespace berth::extender
