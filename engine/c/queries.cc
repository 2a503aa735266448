// The calls that only look, and answer in JSON.
#include <absl/strings/str_split.h>

#include "engine/c/bridge.h"
#include "engine/c/lists.h"
#include "schema/json/json.h"

namespace berth::c {
namespace {

absl::StatusOr<Query> QueryOf(const berth_query* callers) {
  constexpr size_t kFirstSize = offsetof(berth_query, node) + sizeof(char*);
  BERTH_ASSIGN_OR_RETURN(const berth_query given, CopyIn(callers, kFirstSize, "berth_query"));
  return Query{TextOr(given.kind), TextOr(given.namespace_name), TextOr(given.selector), TextOr(given.node)};
}

schema::Json AmountsJson(const std::map<std::string, NodeUsage::Resource>& amounts) {
  schema::Json json = schema::Json::Object();
  for (const auto& [name, amount] : amounts)
    json[name] = schema::Json::Object({{"allocatable", amount.allocatable}, {"requested", amount.requested}});
  return json;
}

std::string NodeUsageJson(const NodeUsage& usage) {
  using schema::Json;
  Json json = Json::Object({{"name", usage.name},
                            {"unschedulable", usage.unschedulable},
                            {"notReady", usage.not_ready},
                            {"unreachable", usage.unreachable},
                            {"fenced", usage.fenced},
                            {"overcommitted", usage.overcommitted},
                            {"cordonedBy", Json::Array()},
                            {"resources", AmountsJson(usage.resources)},
                            {"devices", AmountsJson(usage.devices)}});
  for (const std::string& setter : usage.cordoned_by) json["cordonedBy"].Append(setter);
  return json.ToJson();
}

std::string GroupStatusJson(const GroupStatus& status) {
  return schema::Json::Object({{"group", PathOf(status.group)},
                               {"subgroup", status.subgroup},
                               {"minMember", status.min_member},
                               {"members", status.members},
                               {"placed", status.placed},
                               {"bound", status.bound},
                               {"succeeded", status.succeeded},
                               {"failed", status.failed},
                               {"message", status.message}})
      .ToJson();
}

std::string PodStatusJson(const PodStatus& status) {
  return schema::Json::Object({{"pod", PathOf(status.pod)},
                               {"uid", status.uid},
                               {"state", NameOf(status.state)},
                               {"node", status.node},
                               {"nominatedNode", status.nominated_node},
                               {"priority", status.priority},
                               {"group", status.group},
                               {"attempts", status.attempts},
                               {"message", status.message},
                               {"lastRefusal", status.last_refusal},
                               {"reason", status.reason},
                               {"lost", status.lost},
                               {"containers", status.containers},
                               {"ready", status.ready},
                               {"restarts", status.restarts}})
      .ToJson();
}

absl::StatusOr<ResolveOptions> ResolveOptionsOf(const berth_resolve_options* callers) {
  if (callers == nullptr) return ResolveOptions();
  constexpr size_t kFirstSize = offsetof(berth_resolve_options, flags) + sizeof(uint64_t);
  BERTH_ASSIGN_OR_RETURN(const berth_resolve_options given, CopyIn(callers, kFirstSize, "berth_resolve_options"));
  BERTH_RETURN_IF_ERROR(CheckFlags(given.flags, BERTH_MASK_SECRETS));
  const auto split = [](const char* list) -> std::vector<std::string> {
    return absl::StrSplit(TextOr(list), ',', absl::SkipEmpty());
  };
  return ResolveOptions{
      .pod_ips = split(given.pod_ips), .host_ips = split(given.host_ips), .mask_secrets = given.flags != 0};
}

absl::StatusOr<ExplainOptions> ExplainOptionsOf(uint32_t flags) {
  BERTH_RETURN_IF_ERROR(CheckFlags(flags, BERTH_ALL_REASONS));
  return ExplainOptions{.all_reasons = (flags & BERTH_ALL_REASONS) != 0};
}

std::string InfoJson(const StoreInfo& info) {
  return schema::Json::Object({{"host", info.host},
                               {"formatVersion", uint64_t{info.format_version}},
                               {"epoch", uint64_t{info.epoch}},
                               {"commitNumber", info.commit_number},
                               {"paused", info.paused},
                               {"needsUpgrade", info.needs_upgrade},
                               {"dryRun", info.dry_run}})
      .ToJson();
}

std::string MetricsJson(const Metrics& metrics) {
  using schema::Json;
  Json latency =
      Json::Object({{"count", metrics.commit_latency.count}, {"sumSeconds", metrics.commit_latency.sum_seconds}});
  for (const uint64_t bucket : metrics.commit_latency.buckets) latency["buckets"].Append(bucket);
  return Json::Object({{"nodes", metrics.nodes},
                       {"pods", metrics.pods},
                       {"assumedPods", metrics.assumed_pods},
                       {"activePods", metrics.active_pods},
                       {"backoffPods", metrics.backoff_pods},
                       {"unschedulablePods", metrics.unschedulable_pods},
                       {"gatedPods", metrics.gated_pods},
                       {"openEffects", metrics.open_effects},
                       {"downNodes", metrics.down_nodes},
                       {"lostPods", metrics.lost_pods},
                       {"attemptsScheduled", metrics.attempts_scheduled},
                       {"attemptsUnschedulable", metrics.attempts_unschedulable},
                       {"attemptsError", metrics.attempts_error},
                       {"preemptionAttempts", metrics.preemption_attempts},
                       {"preemptionVictims", metrics.preemption_victims},
                       {"podsWoken", metrics.pods_woken},
                       {"bytesWritten", metrics.bytes_written},
                       {"commitLatency", latency}})
      .ToJson();
}

}  // namespace
}  // namespace berth::c

using namespace berth::c;

berth_code berth_get(berth_scheduler* handle, const char* kind, const char* name, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"kind", kind}, {"name", name}, {"json", json}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::Object object, handle->scheduler->Get(RefOf(kind, name)));
    return HandOver(object.json, json);
  });
}

berth_code berth_list(berth_scheduler* handle, const char* kind, const char* namespace_name, const char* selector,
                      char** json, char** error) {
  return berth_list_at(handle, kind, namespace_name, selector, json, nullptr, error);
}

berth_code berth_list_at(berth_scheduler* handle, const char* kind, const char* namespace_name, const char* selector,
                         char** json, uint64_t* commit, char** error) {
  const berth_query query = {sizeof query, kind, namespace_name, selector};
  return berth_list_with(handle, &query, json, commit, error);
}

berth_code berth_list_with(berth_scheduler* handle, const berth_query* query, char** json, uint64_t* commit,
                           char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"query", query}, {"json", json}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::Query which, QueryOf(query));
    return HandOverArray(handle->scheduler->List(which, commit), json,
                         [](const berth::Object& object) { return object.json; });
  });
}

berth_code berth_changes(berth_scheduler* handle, uint64_t since, int64_t wait_ms, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"json", json}}, error, [&] {
    const auto after = since != BERTH_ALL_CHANGES ? std::optional(since) : std::nullopt;
    BERTH_ASSIGN_OR_RETURN(const berth::ChangeList list,
                           handle->scheduler->Changes(after, std::chrono::milliseconds(wait_ms)));
    const std::string changes = ArrayOf(list.changes, [](const berth::Change& change) { return ToJson(change); });
    return HandOver(berth::Cat(R"({"commit":)", list.commit, R"(,"changes":)", changes, "}"), json);
  });
}

berth_code berth_history(berth_scheduler* handle, const char* kind, const char* name, int64_t since, char** json,
                         char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"json", json}}, error, [&] {
    using std::chrono::system_clock;
    if (kind != nullptr) BERTH_RETURN_IF_ERROR(CheckPresent({{"name", name}}));
    const auto object = kind != nullptr ? std::optional(RefOf(kind, name)) : std::nullopt;
    const auto from = system_clock::from_time_t(
        std::clamp<int64_t>(since, 0, system_clock::to_time_t(system_clock::time_point::max())));
    return HandOverArray(handle->scheduler->History(object, from), json,
                         [](const berth::HistoryEntry& entry) { return ToJson(entry); });
  });
}

berth_code berth_for_each(berth_scheduler* handle, const char* kind, const char* namespace_name, const char* selector,
                          berth_visitor visitor, void* context, char** error) {
  const berth_query query = {sizeof query, kind, namespace_name, selector};
  return berth_for_each_with(handle, &query, visitor, context, nullptr, error);
}

berth_code berth_for_each_with(berth_scheduler* handle, const berth_query* query, berth_visitor visitor, void* context,
                               uint64_t* commit, char** error) {
  return Call({{"scheduler", handle}, {"query", query}, {"visitor", reinterpret_cast<const void*>(visitor)}}, error,
              [&] {
                BERTH_ASSIGN_OR_RETURN(const berth::Query which, QueryOf(query));
                const auto visit = [&](const berth::Object& object) {
                  return visitor(context, object.json.c_str()) == 0 ? absl::OkStatus() : absl::CancelledError();
                };
                const absl::Status status = handle->scheduler->ForEach(which, visit, commit);
                return absl::IsCancelled(status) ? absl::OkStatus() : status;
              });
}

berth_code berth_list_pod_status(berth_scheduler* handle, const char* namespace_name, const char* selector, char** json,
                                 char** error) {
  const berth_query query = {sizeof query, nullptr, namespace_name, selector};
  return berth_list_pod_status_with(handle, &query, json, error);
}

berth_code berth_list_pod_status_with(berth_scheduler* handle, const berth_query* query, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"query", query}, {"json", json}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::Query which, QueryOf(query));
    return HandOverArray(handle->scheduler->ListPodStatus(which), json, PodStatusJson);
  });
}

berth_code berth_get_pod_status(berth_scheduler* handle, const char* pod, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"pod", pod}, {"json", json}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::PodStatus status, handle->scheduler->GetPodStatus(RefOf("Pod", pod)));
    return HandOver(PodStatusJson(status), json);
  });
}

berth_code berth_list_node_usage(berth_scheduler* handle, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"json", json}}, error,
              [&] { return HandOverArray(handle->scheduler->ListNodeUsage(), json, NodeUsageJson); });
}

berth_code berth_list_devices(berth_scheduler* handle, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"json", json}}, error, [&] {
    return HandOverArray(handle->scheduler->ListDevices(), json,
                         [](const berth::DeviceStatus& device) { return ToJson(device); });
  });
}

berth_code berth_list_queue_status(berth_scheduler* handle, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"json", json}}, error, [&] {
    return HandOverArray(handle->scheduler->ListQueueStatus(), json,
                         [](const berth::QueueStatus& status) { return ToJson(status); });
  });
}

berth_code berth_list_group_status(berth_scheduler* handle, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"json", json}}, error,
              [&] { return HandOverArray(handle->scheduler->ListGroupStatus(), json, GroupStatusJson); });
}

berth_code berth_resolve(berth_scheduler* handle, const char* pod, const char* if_uid,
                         const berth_resolve_options* options, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"pod", pod}, {"json", json}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::ResolveOptions how, ResolveOptionsOf(options));
    BERTH_ASSIGN_OR_RETURN(const berth::RunnablePod runnable,
                           handle->scheduler->Resolve(RefOf("Pod", pod), TextOr(if_uid), how));
    return HandOver(ToJson(runnable), json);
  });
}

berth_code berth_explain(berth_scheduler* handle, const char* pod, uint32_t flags, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"pod", pod}, {"json", json}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::ExplainOptions options, ExplainOptionsOf(flags));
    BERTH_ASSIGN_OR_RETURN(const berth::Explanation explanation,
                           handle->scheduler->Explain(RefOf("Pod", pod), options));
    return HandOver(ToJson(explanation), json);
  });
}

berth_code berth_explain_manifests(berth_scheduler* handle, const char* manifests, size_t size, uint32_t flags,
                                   char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"manifests", manifests}, {"json", json}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::ExplainOptions options, ExplainOptionsOf(flags));
    berth::Batch pods;
    BERTH_RETURN_IF_ERROR(pods.Apply({manifests, size}));
    return HandOverArray(handle->scheduler->Explain(std::move(pods), options), json,
                         [](const berth::Explanation& explanation) { return ToJson(explanation); });
  });
}

berth_code berth_explain_batch(berth_scheduler* handle, berth_batch* batch, uint32_t flags, char** json, char** error) {
  Clear(json);
  return Call({{"batch", batch}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(berth::Batch pods, Take(*batch));
    BERTH_RETURN_IF_ERROR(CheckPresent({{"scheduler", handle}, {"json", json}}));
    BERTH_ASSIGN_OR_RETURN(const berth::ExplainOptions options, ExplainOptionsOf(flags));
    return HandOverArray(handle->scheduler->Explain(std::move(pods), options), json,
                         [](const berth::Explanation& explanation) { return ToJson(explanation); });
  });
}

berth_code berth_metrics(berth_scheduler* handle, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"json", json}}, error,
              [&] { return HandOver(MetricsJson(handle->scheduler->metrics()), json); });
}

berth_code berth_info(berth_scheduler* handle, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"json", json}}, error,
              [&] { return HandOver(InfoJson(handle->scheduler->info()), json); });
}
