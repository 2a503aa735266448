// The functions that batch.h and reports.h declare.
#include <array>

#include "berth/reports.h"
#include "engine/core/batch_contents.h"
#include "schema/base/limits.h"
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

Json NodeAsJson(const Explanation::Node& node) {
  Json json = Json::Object({{"name", node.name}, {"feasible", node.feasible}});
  if (!node.feasible) {
    json["reasons"] = Json::Array();
    for (const std::string& reason : node.reasons) json["reasons"].Append(reason);
    return json;
  }
  json["score"] = node.score;
  if (!node.volumes.empty()) json["volumes"] = VolumesAsJson(node.volumes);
  json["scores"] = Json::Object();
  for (const auto& [plugin, score] : node.scores) json["scores"][plugin] = score;
  return json;
}

}  // namespace

std::string_view NameOf(EffectType type) { return Spell<EffectType, 3>(type, {"bind", "evict", "provision"}); }

std::string_view NameOf(EvictReason reason) {
  return Spell<EvictReason, 7>(reason,
                               {"", "preempted", "scaled down", "replaced", "drained", "gang broken", "requested"});
}

std::string_view NameOf(PodState state) {
  return Spell<PodState, 10>(state, {"active", "backoff", "unschedulable", "gated", "waiting at permit", "assumed",
                                     "bound", "terminating", "succeeded", "failed"});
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
  if (effect.type == EffectType::kProvision) json["claim"] = PathOf(effect.claim);
  if (effect.type == EffectType::kEvict) json["reason"] = NameOf(effect.reason);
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

Batch::Batch() = default;
// A batch that has been moved from is empty, and can be used again.
Batch::Batch(Batch&& other) noexcept = default;
Batch& Batch::operator=(Batch&& other) noexcept = default;
Batch::~Batch() = default;

Batch::Contents& Batch::contents() {
  if (contents_ == nullptr) contents_ = std::make_unique<Contents>();
  return *contents_;
}

absl::Status Batch::Apply(std::string_view manifests, const ApplyOptions& options) {
  std::vector<Contents::Change>& changes = contents().changes;
  const size_t before = changes.size();
  absl::StatusOr<schema::ReadSummary> warnings = schema::ForEachManifest(
      manifests, {options.source, options.default_namespace, options.keep_secrets}, [&](schema::Manifest manifest) {
        changes.emplace_back(Contents::Apply{std::move(manifest), options.if_uid});
      });
  if (warnings.ok() && changes.size() > schema::kMaxObjects) {
    warnings = absl::InvalidArgumentError(
        Cat(options.source, ": the batch has more objects than the limit of ", schema::kMaxObjects));
  }
  if (!warnings.ok()) {
    changes.resize(before);
    contents().first_error.Update(warnings.status());
    return warnings.status();
  }
  std::ranges::move(warnings->warnings, std::back_inserter(contents().warnings));
  return absl::OkStatus();
}

void Batch::Delete(ObjectRef object, std::string if_uid) {
  contents().changes.emplace_back(Contents::Delete{std::move(object), std::move(if_uid), true});
}

void Batch::DeleteIfPresent(ObjectRef object, std::string if_uid) {
  contents().changes.emplace_back(Contents::Delete{std::move(object), std::move(if_uid), false});
}

void Batch::Settle(EffectId id, Outcome outcome, std::string reason) {
  reason = Abridged(reason);
  contents().changes.emplace_back(Contents::Settle{id, outcome, std::move(reason)});
}

bool Batch::empty() const { return contents_ == nullptr || contents_->changes.empty(); }

std::vector<ObjectRef> Batch::applied() const {
  std::vector<ObjectRef> refs;
  if (empty()) return refs;
  for (const Contents::Change& change : contents_->changes) {
    if (const auto* apply = std::get_if<Contents::Apply>(&change)) {
      const fb::ObjectT& object = *apply->manifest.object;
      refs.push_back({object.kind, object.metadata->namespace_name, object.metadata->name});
    }
  }
  return refs;
}

const std::vector<std::string>& Batch::warnings() const {
  static const std::vector<std::string> kNone;
  return contents_ == nullptr ? kNone : contents_->warnings;
}

}  // namespace berth
