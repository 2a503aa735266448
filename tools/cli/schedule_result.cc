#include "tools/cli/schedule_result.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>

#include "schema/base/text.h"
#include "tools/cli/change.h"
#include "tools/output/terminal.h"
#include "tools/output/wording.h"

namespace berth::cli {
namespace {

using schema::Json;

constexpr size_t kMaxActionRows = 50;
constexpr size_t kMaxNodeRows = 10;
constexpr size_t kMaxReasonsShown = 10;
constexpr size_t kMaxWaitingNames = 5;

// The other effects are opened by commands such as `drain` and `apply`, which leave them for `schedule` on purpose.
bool IsSchedulingDecision(const Effect& effect) {
  return effect.type == EffectType::kBind || effect.reason == EvictReason::kPreempted ||
         (effect.type == EffectType::kProvision && !effect.pod.name.empty());
}

std::string_view ResultWord(const Action& action) {
  switch (action.type) {
    case EffectType::kBind:
      return action.done ? "bound" : "binding";
    case EffectType::kEvict:
      return action.done ? "evicted" : "evicting";
    case EffectType::kProvision:
      return action.done ? "provisioned" : "provisioning";
    case EffectType::kDeprovision:
      return action.done ? "deprovisioned" : "deprovisioning";
    case EffectType::kResize:
      return action.done ? "resized" : "resizing";
  }
  return {};
}

void PrintActionRows(const std::deque<Action>& actions) {
  Table table({"NAME", "NODE", "RESULT"});
  for (const Action& action : actions) {
    std::vector<std::string> remarks;
    if (action.type == EffectType::kEvict) remarks.emplace_back(NameOf(action.reason));
    if (!action.done) remarks.push_back(Cat("effect ", action.id));
    if (action.recovered) remarks.emplace_back("recovered");
    const std::string aside = remarks.empty() ? "" : Cat(" (", Enumerated(remarks), ")");
    table.Add({action.subject, OrDash(action.node), Cat(ResultWord(action), aside)});
  }
  table.Print();
}

void PrintBusiestNodes(const std::deque<Action>& actions) {
  absl::flat_hash_map<std::string_view, int64_t> binds;
  for (const Action& action : actions) {
    if (action.type == EffectType::kBind) ++binds[action.node];
  }
  if (binds.empty()) return;
  std::vector<std::pair<int64_t, std::string_view>> nodes;
  nodes.reserve(binds.size());
  for (const auto& [node, count] : binds) nodes.emplace_back(-count, node);
  const size_t shown = std::min(nodes.size(), kMaxNodeRows);
  std::partial_sort(nodes.begin(), nodes.begin() + shown, nodes.end());

  Table table({"NODE", "NEW PODS"});
  for (size_t i = 0; i < shown; ++i) table.Add({std::string(nodes[i].second), Cat(-nodes[i].first)});
  table.Print();
  const std::string rest = shown < nodes.size() ? Cat("and ", Counted(nodes.size() - shown, "more node"), "; ") : "";
  PrintLine(Cat("(", rest, "`berth get pods -A` lists every pod)"));
}

void PrintWaiting(const std::vector<PodStatus>& pending, bool all) {
  const std::vector<WaitingPods> groups = GroupByReason(pending);
  const size_t shown = all ? groups.size() : std::min(groups.size(), kMaxReasonsShown);
  for (size_t i = 0; i < shown; ++i) {
    PrintLine(Cat("Pending: ", Enumerated(groups[i].pods, all ? SIZE_MAX : kMaxWaitingNames)));
    PrintLine("  " + groups[i].reason);
  }
  if (shown < groups.size()) PrintLine(Cat("(and ", Counted(groups.size() - shown, "more reason"), "; see -o wide)"));
}

std::string TotalsLine(const ScheduleResult& result) {
  const auto count = [&](auto&& test) -> size_t { return std::ranges::count_if(result.actions, test); };
  std::vector<std::string> parts;
  const auto add = [&](size_t number, std::string_view noun, std::string_view what) {
    if (number > 0) parts.push_back(Cat(Counted(number, noun), " ", what));
  };
  add(count([](const Action& a) { return a.done && a.type == EffectType::kBind; }), "pod", "bound");
  add(count([](const Action& a) { return a.done && a.type == EffectType::kEvict; }), "pod", "evicted");
  add(count([](const Action& a) { return a.done && a.type == EffectType::kResize; }), "pod", "resized");
  add(count([](const Action& a) { return a.done && a.type == EffectType::kProvision; }), "volume", "provisioned");
  add(count([](const Action& a) { return a.done && a.type == EffectType::kDeprovision; }), "volume", "deprovisioned");
  add(count([](const Action& a) { return !a.done; }), "effect", "left open");
  add(count([](const Action& a) { return a.recovered; }), "effect", "recovered from an earlier run");
  if (result.left_to_host) parts.emplace_back("Left to the host");
  return Cat(parts.empty() ? "Nothing moved" : Enumerated(parts), "; ", result.pending.size(), " of ",
             Counted(result.pods, "pod"), " pending.");
}

std::string_view SubjectKey(EffectType type) {
  if (type == EffectType::kProvision) return "claim";
  return type == EffectType::kDeprovision ? "volume" : "pod";
}

Json ActionJson(const Action& action) {
  Json json = Json::Object({{"id", action.id}, {"type", NameOf(action.type)}});
  json[SubjectKey(action.type)] = action.subject;
  if (!action.node.empty()) json["node"] = action.node;
  if (action.type == EffectType::kEvict) json["reason"] = NameOf(action.reason);
  for (const Effect::Device& device : action.devices)
    json["devices"][device.claim].Append(Cat(device.request, " ", device.driver, "/", device.pool, "/", device.name));
  json["epoch"] = uint64_t{action.epoch};
  json["repeat"] = action.repeat;
  json["done"] = action.done;
  return json;
}

Json ResultJson(const ScheduleResult& result) {
  const CommitResult applied = result.applied.value_or(CommitResult());
  Json json = Json::Object({{"applied", Json::Object({{"created", applied.created},
                                                      {"updated", applied.updated},
                                                      {"unchanged", applied.unchanged},
                                                      {"uninterpreted", applied.uninterpreted}})},
                            {"effects", Json::Array()},
                            {"pending", Json::Array()},
                            {"warnings", JsonArrayOf(result.warnings)}});
  AddPruned(applied, json["applied"]);
  for (const Action& action : result.actions) json["effects"].Append(ActionJson(action));
  for (const PodStatus& pod : result.pending) {
    Json entry = Json::Object({{"pod", FullName(pod.pod)}, {"state", NameOf(pod.state)}, {"message", WhyPending(pod)}});
    if (!pod.nominated_node.empty()) entry["nominatedNode"] = pod.nominated_node;
    json["pending"].Append(std::move(entry));
  }
  for (const PodStatus& pod : result.lost)
    json["lost"].Append(Json::Object({{"pod", FullName(pod.pod)}, {"node", pod.node}, {"message", pod.message}}));
  return json;
}

}  // namespace

Action::Action(const Effect& effect)
    : id(effect.id),
      epoch(effect.epoch),
      type(effect.type),
      reason(effect.reason),
      repeat(effect.repeat),
      recovered(effect.repeat && IsSchedulingDecision(effect)),
      subject(SubjectOf(effect)),
      node(effect.node),
      devices(effect.devices) {}

void PrintScheduleResult(const ScheduleResult& result, const Arguments& arguments) {
  if (arguments.structured()) return PrintDocument(ResultJson(result), arguments.output);
  if (result.applied) {
    PrintApplied(*result.applied);
    PrintLine();
  }
  if (!result.actions.empty()) {
    if (arguments.wide() || result.actions.size() <= kMaxActionRows) {
      PrintActionRows(result.actions);
    } else {
      PrintBusiestNodes(result.actions);
    }
    PrintLine();
  }
  if (!result.pending.empty()) {
    PrintWaiting(result.pending, arguments.wide());
    PrintLine();
  }
  if (!result.lost.empty()) {
    std::vector<std::string> names;
    names.reserve(result.lost.size());
    for (const PodStatus& pod : result.lost) names.push_back(FullName(pod.pod));
    PrintLine(Cat("Lost: ", Enumerated(names, arguments.wide() ? SIZE_MAX : kMaxWaitingNames)));
    PrintLine("  " + result.lost.front().message);
    PrintLine();
  }
  PrintLine(TotalsLine(result));
}

}  // namespace berth::cli
