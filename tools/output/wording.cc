#include "tools/output/wording.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <map>

#include "schema/base/scalars.h"
#include "schema/base/text.h"
#include "schema/kinds.h"

namespace berth::cli {
namespace {

using schema::Json;

std::string RequirementText(const Json& requirement) {
  const std::string& key = requirement.At("key").text();
  const std::string values = Flattened(requirement.At("values"));
  const std::string& op = requirement.At("operator").text();
  return op == "In" ? Cat(key, "=", values) : Cat(key, " ", op, values.empty() ? "" : " ", values);
}

ResourceUse UseOfResource(const std::string& name, const NodeUsage::Resource& resource) {
  constexpr double kMostShown = 999;
  const double percent = resource.allocatable > 0 ? 100.0 * resource.requested / resource.allocatable
                                                  : (resource.requested > 0 ? kMostShown : 0);
  return {
      name, static_cast<int>(std::clamp(percent, resource.requested > 0 ? 1.0 : 0.0, kMostShown)),
      Cat(schema::FormatAmount(name, resource.requested), " of ", schema::FormatAmount(name, resource.allocatable))};
}

void AddSaturating(int64_t& sum, int64_t amount) {
  if (__builtin_add_overflow(sum, amount, &sum)) sum = INT64_MAX;
}

}  // namespace

std::string Counted(size_t count, std::string_view noun) { return Cat(count, " ", noun, count == 1 ? "" : "s"); }

std::string Enumerated(const std::vector<std::string>& names, size_t most) {
  if (names.size() <= most) return absl::StrJoin(names, ", ");
  return Cat(absl::StrJoin(names.begin(), names.begin() + most, ", "), " and ", names.size() - most, " more");
}

std::string OrDash(std::string text) { return text.empty() ? "-" : std::move(text); }

std::string FullName(const ObjectRef& object) {
  return object.namespace_name.empty() ? object.name : Cat(object.namespace_name, "/", object.name);
}

std::string FullName(const GroupStatus& group) {
  return Cat(FullName(group.group), group.subgroup.empty() ? "" : ".", group.subgroup);
}

std::string Timestamp(WallTime time) { return schema::FormatTimestamp(std::chrono::system_clock::to_time_t(time)); }

std::string Age(WallTime since, WallTime now) {
  using std::chrono::system_clock;
  const int64_t seconds = std::max<int64_t>(system_clock::to_time_t(now) - system_clock::to_time_t(since), 0);
  if (seconds < 120) return Cat(seconds, "s");
  if (seconds < 2 * 3600) return Cat(seconds / 60, "m");
  if (seconds < 2 * 86400) return Cat(seconds / 3600, "h");
  return Cat(seconds / 86400, "d");
}

std::string Flattened(const Json& value) {
  std::vector<std::string> parts;
  for (const Json& item : value.items()) parts.push_back(Flattened(item));
  for (const auto& [key, member] : value.members()) parts.push_back(Cat(key, "=", Flattened(member)));
  return parts.empty() ? value.text() : absl::StrJoin(parts, ",");
}

Json JsonArrayOf(const std::vector<std::string>& texts) {
  Json array = Json::Array();
  for (const std::string& text : texts) array.Append(text);
  return array;
}

const Json& AtPath(const Json& object, std::string_view path) {
  const Json* value = &object;
  for (const absl::string_view key : absl::StrSplit(ToAbsl(path), '.')) value = &value->At(ToStd(key));
  return *value;
}

std::vector<std::string> TaintsOf(const Json& node) {
  std::vector<std::string> taints;
  for (const Json& taint : AtPath(node, "spec.taints").items()) {
    const std::string& value = taint.At("value").text();
    taints.push_back(Cat(taint.At("key").text(), value.empty() ? "" : "=", value, ":", taint.At("effect").text()));
  }
  return taints;
}

std::string VolumeLocation(const Json& volume) {
  std::vector<std::string> terms;
  for (const Json& term : AtPath(volume, "spec.nodeAffinity.required.nodeSelectorTerms").items()) {
    std::vector<std::string> requirements;
    for (const char* list : {"matchExpressions", "matchFields"}) {
      for (const Json& requirement : term.At(list).items()) requirements.push_back(RequirementText(requirement));
    }
    terms.push_back(absl::StrJoin(requirements, " and "));
  }
  return terms.empty() ? "any node" : absl::StrJoin(terms, " or ");
}

bool IsPodGroupKind(std::string_view kind) {
  return kind == "PodGroup" || (kind.starts_with("PodGroup.") && schema::FindKind(kind) != nullptr);
}

bool IsPending(const PodStatus& pod) { return pod.state <= PodState::kGated; }

bool HoldsRoom(const PodStatus& pod) { return !IsPending(pod) && pod.state <= PodState::kTerminating; }

std::string_view StateOf(const PodStatus& pod) { return pod.lost ? "lost" : NameOf(pod.state); }

std::string StateOf(const NodeUsage& node) {
  std::vector<std::string> words;
  if (node.fenced) words.emplace_back("fenced");
  if (node.not_ready || node.unreachable) words.emplace_back(node.unreachable ? "unreachable" : "not-ready");
  if (node.unschedulable) words.emplace_back("cordoned");
  if (node.overcommitted) words.emplace_back("overcommitted");
  return words.empty() ? std::string(kSchedulable) : absl::StrJoin(words, ",");
}

std::string WhyPending(const PodStatus& pod) {
  if (!pod.message.empty()) return pod.message;
  return pod.last_refusal.empty() ? "not tried yet" : Cat("refused: ", pod.last_refusal);
}

std::vector<WaitingPods> GroupByReason(const std::vector<PodStatus>& pods) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const PodStatus& pod : pods) {
    if (IsPending(pod)) by_reason[WhyPending(pod)].push_back(FullName(pod.pod));
  }
  std::vector<WaitingPods> groups;
  groups.reserve(by_reason.size());
  for (auto& [reason, names] : by_reason) groups.push_back({reason, std::move(names)});
  std::ranges::stable_sort(groups, std::greater(), [](const WaitingPods& group) { return group.pods.size(); });
  return groups;
}

std::string SubjectOf(const Effect& effect) {
  if (effect.type == EffectType::kDeprovision) return effect.volume;
  return FullName(effect.type == EffectType::kProvision ? effect.claim : effect.pod);
}

std::string SubjectOf(const HistoryEntry& entry) {
  return entry.pod.kind == "Pod" ? FullName(entry.pod) : Cat(entry.pod.kind, "/", FullName(entry.pod));
}

std::vector<std::string> InWords(const std::vector<Effect::Device>& devices) {
  std::vector<std::string> words;
  words.reserve(devices.size());
  for (const Effect::Device& device : devices)
    words.push_back(Cat(device.claim, " on ", device.driver, "/", device.pool, "/", device.name));
  return words;
}

std::string DetailOf(const Effect& effect) {
  std::vector<std::string> parts;
  if (effect.type == EffectType::kEvict) parts.emplace_back(NameOf(effect.reason));
  if (effect.type == EffectType::kProvision && !effect.pod.name.empty()) parts.push_back("for " + FullName(effect.pod));
  for (const Effect::Volume& volume : effect.volumes) parts.push_back(Cat(volume.claim, " on ", volume.volume));
  for (std::string& device : InWords(effect.devices)) parts.push_back(std::move(device));
  if (!effect.group.empty()) parts.push_back("gang " + effect.group);
  if (effect.sent) parts.emplace_back("sent, result unknown");
  return Enumerated(parts);
}

std::vector<ResourceUse> UseOf(const NodeUsage& node, bool all) {
  const std::array<std::string, 3> first = {"cpu", "memory", "pods"};
  std::vector<ResourceUse> uses;
  for (const std::string& name : first) {
    const auto found = node.resources.find(name);
    uses.push_back(UseOfResource(name, found == node.resources.end() ? NodeUsage::Resource() : found->second));
  }
  for (const auto& [name, resource] : node.resources) {
    const bool is_device = name.find('/') != std::string::npos;
    const bool matters = resource.requested > 0 || (resource.allocatable > 0 && (all || is_device));
    if (matters && std::ranges::count(first, name) == 0) uses.push_back(UseOfResource(name, resource));
  }
  for (const auto& [driver, count] : node.devices) uses.push_back(UseOfResource(driver + " devices", count));
  return uses;
}

NodeUsage TotalUsage(const std::vector<NodeUsage>& nodes) {
  NodeUsage total;
  for (const NodeUsage& node : nodes) {
    for (const auto& [name, resource] : node.resources) {
      AddSaturating(total.resources[name].allocatable, resource.allocatable);
      AddSaturating(total.resources[name].requested, resource.requested);
    }
    for (const auto& [driver, count] : node.devices) {
      total.devices[driver].allocatable += count.allocatable;
      total.devices[driver].requested += count.requested;
    }
  }
  return total;
}

std::string Bar(int percent) {
  constexpr int kWidth = 20;
  // Only an empty resource looks empty, and only a full one full.
  const int filled = percent <= 0 ? 0 : std::clamp(percent * kWidth / 100, 1, kWidth);
  return Cat("[", std::string(filled, '#'), std::string(kWidth - filled, '.'), "]");
}

}  // namespace berth::cli
