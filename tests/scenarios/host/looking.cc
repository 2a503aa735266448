#include "tests/scenarios/host/looking.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "schema/base/text.h"
#include "tests/scenarios/host/shorthand.h"

namespace berth::test {
namespace {

std::string Unless(bool omitted, const std::string& text) { return omitted ? "" : text; }

std::string LineOf(const PodStatus& pod) {
  return Cat(ShortName(pod.pod), " ", NameOf(pod.state), Unless(pod.node.empty(), " " + pod.node),
             Unless(pod.nominated_node.empty(), " (nominated " + pod.nominated_node + ")"));
}

std::string DetailOf(const PodStatus& pod) {
  return Cat(LineOf(pod), ", priority ", pod.priority, ", attempts ", pod.attempts,
             Unless(pod.message.empty(), ": " + pod.message), "\n");
}

std::string VolumesOf(const std::vector<Effect::Volume>& volumes) {
  std::string text;
  for (const Effect::Volume& volume : volumes) text += Cat(" ", volume.claim, "=", volume.volume);
  return text;
}

}  // namespace

void Must(const absl::Status& status) {
  if (!status.ok()) throw CallFailed(status.ToString());
}

std::string ShortName(const ObjectRef& ref) {
  return Unless(ref.namespace_name.empty() || ref.namespace_name == "default", ref.namespace_name + "/") + ref.name;
}

std::string SubjectOf(const Effect& effect) {
  if (effect.type == EffectType::kDeprovision) return effect.volume;
  return ShortName(effect.type == EffectType::kProvision ? effect.claim : effect.pod);
}

std::string LineOf(const Effect& effect) {
  return Cat(NameOf(effect.type), " ", SubjectOf(effect), Unless(effect.node.empty(), " " + effect.node),
             VolumesOf(effect.volumes),
             Unless(effect.reason == EvictReason::kNone, Cat(" (", NameOf(effect.reason), ")")),
             Unless(!effect.sent, " (sent)"), Unless(!effect.repeat, " (repeat)"));
}

std::string Brief(std::string message) {
  message = message.substr(0, message.find(" preemption: "));
  const std::string count = " nodes are available: ";
  if (const size_t end = message.find(count); end != std::string::npos) {
    const size_t begin = message.rfind("0/", end);
    message.erase(begin, end + count.size() - begin);
  }
  if (message.ends_with('.')) message.pop_back();
  return message;
}

std::string ShowPods(const Scheduler& scheduler) {
  std::string text;
  for (const PodStatus& pod : Must(scheduler.ListPodStatus())) text += LineOf(pod) + "\n";
  return text;
}

std::string ShowStatus(const Scheduler& scheduler, const std::string& pod) {
  return DetailOf(Must(scheduler.GetPodStatus(RefTo("pod", pod))));
}

std::string ShowEffects(const Scheduler& scheduler) {
  std::string text;
  for (const Effect& effect : Must(scheduler.OpenEffects())) text += LineOf(effect) + "\n";
  return text;
}

std::string ShowUsage(const Scheduler& scheduler, const std::string& resource) {
  std::string text;
  for (NodeUsage& node : Must(scheduler.ListNodeUsage())) {
    const NodeUsage::Resource& amounts = node.resources[resource];
    text += Cat(node.name, " ", amounts.requested, " of ", amounts.allocatable,
                Unless(!node.unschedulable, " (cordoned)"), "\n");
  }
  return text;
}

std::string ShowGroups(const Scheduler& scheduler) {
  std::string text;
  for (const GroupStatus& group : Must(scheduler.ListGroupStatus())) {
    text += Cat(ShortName(group.group), Unless(group.subgroup.empty(), "." + group.subgroup), " min=", group.min_member,
                " members=", group.members, " placed=", group.placed, " bound=", group.bound,
                Unless(group.succeeded == 0, Cat(" succeeded=", group.succeeded)),
                Unless(group.failed == 0, Cat(" failed=", group.failed)),
                Unless(group.message.empty(), ": " + Brief(group.message)), "\n");
  }
  return text;
}

std::string ShowHistory(const Scheduler& scheduler, const std::string& pod) {
  std::string text;
  for (const HistoryEntry& entry : Must(scheduler.History(RefTo("pod", pod)))) {
    text += Cat(entry.event, Unless(entry.node.empty(), " " + entry.node),
                Unless(entry.detail.empty(), ": " + Brief(entry.detail)), "\n");
  }
  return text;
}

std::string ShowFields(const Scheduler& scheduler, const ObjectRef& ref, std::span<const std::string> paths) {
  const schema::Json object = Must(schema::Json::Parse(Must(scheduler.Get(ref)).json));
  std::string text;
  for (const std::string& path : paths) {
    const schema::Json* field = &object;
    for (const absl::string_view key : absl::StrSplit(path, '.')) field = &field->At(ToStd(key));
    text += Cat(path, ": ", field->ToJson(), "\n");
  }
  return text;
}

std::string ShowExplanation(const Scheduler& scheduler, const std::string& pod, std::span<const std::string> plugins) {
  const Explanation explanation = Must(scheduler.Explain(RefTo("pod", pod)));
  std::string text =
      explanation.node.empty() ? explanation.message + "\n" : Cat("would go to ", explanation.node, "\n");
  for (const Explanation::Node& node : explanation.nodes) {
    text += Cat(node.name, ": ", node.feasible ? "fits" : absl::StrJoin(node.reasons, ", "), VolumesOf(node.volumes));
    for (const auto& [plugin, score] : node.scores) {
      if (std::ranges::count(plugins, plugin) > 0) text += Cat(" ", plugin, "=", score);
    }
    text += "\n";
  }
  if (!explanation.preemption) return text;
  text += Cat("would preempt on ", explanation.preemption->node, ":");
  for (const ObjectRef& victim : explanation.preemption->victims) text += " " + ShortName(victim);
  return text + "\n";
}

std::string ShowEverything(const Scheduler& scheduler) {
  std::string text = ShowGroups(scheduler) + ShowUsage(scheduler, "cpu") + ShowUsage(scheduler, "pods");
  for (const Object& object : Must(scheduler.List({}))) text += object.json + "\n";
  for (const PodStatus& pod : Must(scheduler.ListPodStatus())) text += DetailOf(pod);
  for (Effect& effect : Must(scheduler.OpenEffects())) {
    effect.repeat = false;
    text += ToJson(effect) + "\n";
  }
  for (const HistoryEntry& entry : Must(scheduler.History())) {
    text += Cat(entry.pod.name, " ", entry.event, " ", entry.node, " ", entry.detail, "\n");
  }
  return text;
}

}  // namespace berth::test
