// The calls that only look, and answer in JSON.
#include <absl/strings/str_join.h>

#include "engine/c/bridge.h"
#include "schema/json/json.h"

namespace berth::c {
namespace {

template <typename Item, typename Spell>
absl::Status HandOverArray(const absl::StatusOr<std::vector<Item>>& items, char** json, Spell spell) {
  if (!items.ok()) return items.status();
  const auto append = [&](std::string* out, const Item& item) { *out += spell(item); };
  return HandOver(Cat("[", absl::StrJoin(*items, ",", append), "]"), json);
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
                               {"lost", status.lost}})
      .ToJson();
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
  uint64_t commit = 0;
  return berth_list_at(handle, kind, namespace_name, selector, json, &commit, error);
}

berth_code berth_list_at(berth_scheduler* handle, const char* kind, const char* namespace_name, const char* selector,
                         char** json, uint64_t* commit, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"json", json}, {"commit", commit}}, error, [&] {
    return HandOverArray(handle->scheduler->List({TextOr(kind), TextOr(namespace_name), TextOr(selector)}, commit),
                         json, [](const berth::Object& object) { return object.json; });
  });
}

berth_code berth_changes(berth_scheduler* handle, uint64_t since, int64_t wait_ms, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"json", json}}, error, [&] {
    BERTH_ASSIGN_OR_RETURN(const berth::ChangeList list,
                           handle->scheduler->Changes(since, std::chrono::milliseconds(wait_ms)));
    const auto append = [](std::string* out, const berth::Change& change) { *out += ToJson(change); };
    return HandOver(
        berth::Cat(R"({"commit":)", list.commit, R"(,"changes":[)", absl::StrJoin(list.changes, ",", append), "]}"),
        json);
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
  return Call({{"scheduler", handle}, {"visitor", reinterpret_cast<const void*>(visitor)}}, error, [&] {
    const auto visit = [&](const berth::Object& object) {
      return visitor(context, object.json.c_str()) == 0 ? absl::OkStatus() : absl::CancelledError();
    };
    const absl::Status status =
        handle->scheduler->ForEach({TextOr(kind), TextOr(namespace_name), TextOr(selector)}, visit);
    return absl::IsCancelled(status) ? absl::OkStatus() : status;
  });
}

berth_code berth_list_pod_status(berth_scheduler* handle, const char* namespace_name, const char* selector, char** json,
                                 char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"json", json}}, error, [&] {
    return HandOverArray(handle->scheduler->ListPodStatus({"", TextOr(namespace_name), TextOr(selector)}), json,
                         PodStatusJson);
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

berth_code berth_check(berth_scheduler* handle, char** json, char** error) {
  Clear(json);
  return Call({{"scheduler", handle}, {"json", json}}, error, [&] {
    return HandOverArray(handle->scheduler->Check(), json,
                         [](const std::string& problem) { return berth::schema::Json(problem).ToJson(); });
  });
}

berth_code berth_backup(berth_scheduler* handle, const char* directory, char** error) {
  return berth_backup_with(handle, directory, 0, error);
}

berth_code berth_backup_with(berth_scheduler* handle, const char* directory, uint32_t flags, char** error) {
  return Call({{"scheduler", handle}, {"directory", directory}}, error, [&] {
    BERTH_RETURN_IF_ERROR(CheckFlags(flags, BERTH_BACKUP_WITHOUT_SECRETS));
    return handle->scheduler->Backup(directory, {.without_secrets = (flags & BERTH_BACKUP_WITHOUT_SECRETS) != 0});
  });
}
