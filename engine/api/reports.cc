// The names and the JSON of effects and reports.
#include "berth/reports.h"

#include <array>

#include "berth/scheduler.h"
#include "schema/base/scalars.h"
#include "schema/base/text.h"
#include "schema/json/json.h"

namespace berth {
namespace {

using schema::Json;

template <typename Enum, size_t kSize>
std::string_view Spell(Enum value, const std::array<std::string_view, kSize>& names) {
  return static_cast<size_t>(value) < kSize ? names[static_cast<size_t>(value)] : "unknown";
}

std::string PathOf(const ObjectRef& ref) { return ref.namespace_name + "/" + ref.name; }

Json VolumesAsJson(const std::vector<Effect::Volume>& volumes) {
  Json json = Json::Object();
  for (const Effect::Volume& volume : volumes) json[volume.claim] = volume.volume;
  return json;
}

Json DevicesAsJson(const std::vector<Effect::Device>& devices) {
  Json json = Json::Object();
  for (const Effect::Device& device : devices)
    json[device.claim].Append(Cat(device.request, " ", device.driver, "/", device.pool, "/", device.name));
  return json;
}

Json NodeAsJson(const Explanation::Node& node) {
  Json json = Json::Object({{"name", node.name}, {"feasible", node.feasible}});
  if (!node.feasible) {
    json["reasons"] = Json::Array();
    for (const std::string& reason : node.reasons) json["reasons"].Append(reason);
    return json;
  }
  json["score"] = node.score;
  if (!node.volumes.empty()) json["volumes"] = VolumesAsJson(node.volumes);
  if (!node.devices.empty()) json["devices"] = DevicesAsJson(node.devices);
  json["scores"] = Json::Object();
  for (const auto& [plugin, score] : node.scores) json["scores"][plugin] = score;
  return json;
}

}  // namespace

std::string_view NameOf(EffectType type) {
  return Spell<EffectType, 5>(type, {"bind", "evict", "provision", "deprovision", "resize"});
}

std::string_view NameOf(EvictReason reason) {
  return Spell<EvictReason, 9>(
      reason, {"", "preempted", "scaled down", "replaced", "drained", "gang broken", "requested", "tainted", "moved"});
}

std::string_view NameOf(PodState state) {
  return Spell<PodState, 10>(state, {"active", "backoff", "unschedulable", "gated", "waiting at permit", "assumed",
                                     "bound", "terminating", "succeeded", "failed"});
}

std::string_view NameOf(Change::Type type) { return Spell<Change::Type, 3>(type, {"added", "modified", "deleted"}); }

std::string ToJson(const Change& change) {
  return Json::Object({{"commit", change.commit},
                       {"kind", change.object.kind},
                       {"namespace", change.object.namespace_name},
                       {"name", change.object.name},
                       {"change", NameOf(change.type)}})
      .ToJson();
}

std::string ToJson(const HistoryEntry& entry) {
  Json json = Json::Object({{"time", schema::FormatTimestamp(std::chrono::system_clock::to_time_t(entry.time))},
                            {"pod", entry.pod.namespace_name.empty() ? entry.pod.name : PathOf(entry.pod)},
                            {"event", entry.event}});
  if (entry.pod.kind != "Pod") json["kind"] = entry.pod.kind;
  if (!entry.node.empty()) json["node"] = entry.node;
  if (!entry.detail.empty()) json["detail"] = entry.detail;
  if (!entry.workload.name.empty()) json["workload"] = Cat(entry.workload.kind, "/", entry.workload.name);
  return json.ToJson();
}

std::string ToJson(const DeviceStatus& device) {
  Json json = Json::Object({{"driver", device.driver}, {"pool", device.pool}, {"name", device.name}});
  if (!device.node.empty()) json["node"] = device.node;
  json["published"] = device.published;
  json["shareable"] = device.shareable;
  json["used"] = device.used;
  for (const auto& [name, capacity] : device.capacity)
    json["capacity"][name] = Json::Object({{"total", capacity.total}, {"used", capacity.used}});
  for (const std::string& taint : device.taints) json["taints"].Append(taint);
  json["holders"] = Json::Array();
  for (const DeviceStatus::Holder& holder : device.holders) {
    Json& entry = json["holders"].Append(
        Json::Object({{"claim", PathOf(holder.claim)}, {"request", holder.request}, {"pods", Json::Array()}}));
    for (const ObjectRef& pod : holder.pods) entry["pods"].Append(PathOf(pod));
    if (holder.admin_access) entry["adminAccess"] = true;
    for (const auto& [name, amount] : holder.consumed) entry["consumed"][name] = amount;
  }
  return json.ToJson();
}

std::string ToJson(const FenceResult& result) {
  Json json = Json::Object({{"requeued", Json::Array()}, {"deleted", Json::Array()}});
  for (const ObjectRef& pod : result.requeued) json["requeued"].Append(PathOf(pod));
  for (const ObjectRef& pod : result.deleted) json["deleted"].Append(PathOf(pod));
  return json.ToJson();
}

std::string ToJson(const RebalanceResult& result) {
  Json json = Json::Object({{"underWay", result.under_way}, {"moves", Json::Array()}});
  for (const Move& move : result.moves) {
    json["moves"].Append(Json::Object({{"pod", PathOf(move.pod)},
                                       {"from", move.from},
                                       {"to", move.to},
                                       {"purpose", move.purpose},
                                       {"startsFirst", move.starts_first}}));
  }
  return json.ToJson();
}

std::string ToJson(const Effect& effect) {
  Json json = Json::Object({{"id", effect.id}, {"type", NameOf(effect.type)}});
  if (!effect.pod.name.empty()) {
    json["pod"] = PathOf(effect.pod);
    json["uid"] = effect.uid;
  }
  if (!effect.node.empty()) json["node"] = effect.node;
  if (!effect.group.empty()) json["group"] = effect.group;
  if (!effect.volumes.empty()) json["volumes"] = VolumesAsJson(effect.volumes);
  if (!effect.devices.empty()) json["devices"] = DevicesAsJson(effect.devices);
  if (effect.type == EffectType::kProvision) json["claim"] = PathOf(effect.claim);
  if (effect.type == EffectType::kDeprovision) json["volume"] = effect.volume;
  if (effect.type == EffectType::kEvict) json["reason"] = NameOf(effect.reason);
  json["epoch"] = uint64_t{effect.epoch};
  json["repeat"] = effect.repeat;
  json["sent"] = effect.sent;
  json["created"] = schema::FormatTimestamp(std::chrono::system_clock::to_time_t(effect.created));
  return json.ToJson();
}

std::string ToJson(const Explanation& explanation) {
  Json json = Json::Object({{"pod", PathOf(explanation.pod)},
                            {"node", explanation.node.empty() ? Json() : Json(explanation.node)},
                            {"nodes", Json::Array()}});
  for (const Explanation::Node& node : explanation.nodes) json["nodes"].Append(NodeAsJson(node));
  if (!explanation.message.empty()) json["message"] = explanation.message;
  if (explanation.preemption) {
    json["preemption"]["node"] = explanation.preemption->node;
    for (const ObjectRef& victim : explanation.preemption->victims)
      json["preemption"]["victims"].Append(PathOf(victim));
  }
  return json.ToJson();
}

}  // namespace berth
