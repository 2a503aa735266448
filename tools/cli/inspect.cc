// The commands that list effects, history and usage.

#include <algorithm>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/input.h"
#include "tools/cli/open.h"
#include "tools/output/tables.h"

namespace berth::cli {
namespace {

using schema::Json;

Json HistoryJson(const HistoryEntry& entry) {
  Json json = Json::Object({{"time", Timestamp(entry.time)}, {"pod", FullName(entry.pod)}, {"event", entry.event}});
  if (entry.pod.kind != "Pod") json["kind"] = entry.pod.kind;
  if (!entry.node.empty()) json["node"] = entry.node;
  if (!entry.detail.empty()) json["detail"] = entry.detail;
  return json;
}

Json UsageJson(const NodeUsage& node) {
  Json json = Json::Object({{"name", node.name},
                            {"unschedulable", node.unschedulable},
                            {"state", StateOf(node)},
                            {"resources", Json::Object()}});
  for (const auto& [name, resource] : node.resources) {
    json["resources"][name] = Json::Object({{"allocatable", resource.allocatable}, {"requested", resource.requested}});
  }
  return json;
}

void AddUsageRows(Table& table, std::string name, const NodeUsage& node, bool wide) {
  for (const ResourceUse& use : UseOf(node, wide)) {
    table.Add({std::exchange(name, {}), use.resource, Bar(use.percent), Cat(use.percent, "%"), use.amounts});
  }
}

}  // namespace

absl::Status RunEffects(const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(const Time now, TimeOf(arguments));
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, OpenScheduler(arguments, OpenMode::kReadOnly));
  BERTH_ASSIGN_OR_RETURN(const std::vector<Effect> effects, scheduler->OpenEffects());
  if (arguments.structured()) {
    ArrayPrinter array(arguments.output);
    for (const Effect& effect : effects) {
      BERTH_ASSIGN_OR_RETURN(Json json, Json::Parse(ToJson(effect)));
      array.Add(std::move(json));
    }
    array.Finish();
  } else if (effects.empty()) {
    Note("No effect is open.");
  } else {
    EffectTable(effects, now.wall, arguments.wide()).Print();
  }
  return absl::OkStatus();
}

absl::Status RunHistory(const Arguments& arguments) {
  const std::vector<ObjectRef> pods = NamedPods(arguments);
  if (pods.size() > 1) return UsageError("history takes one pod, or none for all");
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, OpenScheduler(arguments, OpenMode::kReadOnly));
  BERTH_ASSIGN_OR_RETURN(std::vector<HistoryEntry> entries,
                         scheduler->History(pods.empty() ? std::nullopt : std::optional(pods.front())));
  if (pods.empty() && arguments.namespace_given && !arguments.all_namespaces) {
    std::erase_if(entries,
                  [&](const HistoryEntry& entry) { return entry.pod.namespace_name != arguments.namespace_name; });
  }
  // A deleted pod still has a history. A name with neither a history nor a pod is most likely misspelt.
  if (entries.empty() && !pods.empty()) BERTH_RETURN_IF_ERROR(scheduler->GetPodStatus(pods.front()).status());
  if (arguments.structured()) {
    ArrayPrinter array(arguments.output);
    for (const HistoryEntry& entry : entries) array.Add(HistoryJson(entry));
    array.Finish();
  } else if (entries.empty()) {
    Note("No decision is on record.");
  } else {
    HistoryTable(entries, pods.empty()).Print();
  }
  return absl::OkStatus();
}

absl::Status RunTop(const Arguments& arguments) {
  std::vector<std::string> names = NamedNodes(arguments);
  if (names.size() == 1 && (names.front() == "node" || names.front() == "nodes")) names.clear();
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, OpenScheduler(arguments, OpenMode::kReadOnly));
  for (const std::string& name : names) BERTH_RETURN_IF_ERROR(scheduler->Get({"Node", "", name}).status());
  BERTH_ASSIGN_OR_RETURN(std::vector<NodeUsage> nodes, scheduler->ListNodeUsage());
  std::erase_if(nodes,
                [&](const NodeUsage& node) { return !names.empty() && std::ranges::count(names, node.name) == 0; });
  if (arguments.structured()) {
    ArrayPrinter array(arguments.output);
    for (const NodeUsage& node : nodes) array.Add(UsageJson(node));
    array.Finish();
  } else if (nodes.empty()) {
    Note("There are no nodes.");
  } else {
    Table table({"NODE", "RESOURCE", "REQUESTED"});
    for (const NodeUsage& node : nodes) {
      AddUsageRows(table, Cat(node.name, StateOf(node) == kSchedulable ? "" : Cat(" (", StateOf(node), ")")), node,
                   arguments.wide());
    }
    if (nodes.size() > 1) AddUsageRows(table, Cat("(", nodes.size(), " nodes)"), TotalUsage(nodes), arguments.wide());
    table.Print();
  }
  return absl::OkStatus();
}

}  // namespace berth::cli
