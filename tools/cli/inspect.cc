// The commands that list effects, history, usage and metrics, and that resolve a pod.

#include <algorithm>

#include "schema/base/scalars.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "schema/kinds.h"
#include "tools/cli/commands.h"
#include "tools/cli/input.h"
#include "tools/cli/open.h"
#include "tools/metrics/prometheus.h"
#include "tools/output/queues.h"
#include "tools/output/tables.h"

namespace berth::cli {
namespace {

using schema::Json;

// A name alone is a pod's, and so is NAMESPACE/NAME unless the namespace is spelt like a kind.
absl::StatusOr<std::optional<ObjectRef>> SubjectOfHistory(const Arguments& arguments) {
  if (arguments.words.empty()) return std::nullopt;
  const std::string& first = arguments.words.front();
  const bool has_kind = (arguments.words.size() > 1 || first.find('/') != std::string::npos) &&
                        !schema::ResolveKind(first.substr(0, first.find('/')), {}).empty();
  BERTH_ASSIGN_OR_RETURN(const std::vector<ObjectRef> objects,
                         has_kind ? NamedObjects(arguments) : NamedPods(arguments));
  if (objects.size() != 1) return UsageError("history takes one object, or none for all");
  return objects.front();
}

absl::StatusOr<std::optional<WallTime>> StartOfHistory(const Arguments& arguments) {
  if (arguments.since.empty()) return std::nullopt;
  BERTH_ASSIGN_OR_RETURN(const Time now, TimeOf(arguments));
  using std::chrono::system_clock;
  absl::StatusOr<int64_t> seconds = schema::ParseTimestamp(arguments.since);
  if (const int64_t ms = schema::ParseDurationMs(arguments.since).value_or(-1); ms >= 0)
    seconds = system_clock::to_time_t(now.wall) - ms / 1000;
  if (seconds.ok())
    return system_clock::from_time_t(std::clamp<int64_t>(*seconds, 0, system_clock::to_time_t(WallTime::max())));
  return UsageError(Cat("--since: \"", arguments.since,
                        "\" is neither a time, such as 2030-01-31T12:00:00Z, nor a duration, such as 12h"));
}

Json UsageJson(const NodeUsage& node) {
  Json json = Json::Object({{"name", node.name},
                            {"unschedulable", node.unschedulable},
                            {"state", StateOf(node)},
                            {"resources", Json::Object()}});
  for (const auto& [name, resource] : node.resources) {
    json["resources"][name] = Json::Object({{"allocatable", resource.allocatable}, {"requested", resource.requested}});
  }
  for (const auto& [driver, count] : node.devices)
    json["devices"][driver] = Json::Object({{"total", count.allocatable}, {"used", count.requested}});
  return json;
}

void AddUsageRows(Table& table, std::string name, const NodeUsage& node, bool wide) {
  for (const ResourceUse& use : UseOf(node, wide)) {
    table.Add({std::exchange(name, {}), use.resource, Bar(use.percent), Cat(use.percent, "%"), use.amounts});
  }
}

void PrintContainer(std::string_view title, const RunnablePod::Container& container) {
  PrintLine(Cat(title, " ", container.name, ":"));
  std::string command = container.uses_entrypoint ? "(the image's)" : "";
  for (const std::string& word : container.argv) command += Cat(command.empty() ? "" : " ", Json(word).ToJson());
  Table table({"Image:", container.image});
  table.Add({"Command:", command});
  if (!container.working_directory.empty()) table.Add({"Directory:", container.working_directory});
  for (const auto& [name, value] : container.env) table.Add({"Variable:", Cat(name, "=", value)});
  for (const RunnablePod::Mount& mount : container.mounts) {
    table.Add({"Mount:", Cat(mount.path, " from ", mount.source.empty() ? mount.type : mount.source, " (",
                             mount.persistent_volume.empty() ? mount.volume : mount.persistent_volume,
                             mount.read_only ? ", read-only)" : ")")});
    for (const RunnablePod::File& file : mount.files)
      table.Add({"File:", Cat(mount.path, file.path.empty() ? "" : "/", file.path)});
  }
  table.Print("  ");
}

absl::Status TopOfQueues(const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, OpenScheduler(arguments, OpenMode::kReadOnly));
  BERTH_ASSIGN_OR_RETURN(std::vector<QueueStatus> queues, scheduler->ListQueueStatus());
  const std::vector<std::string> names(arguments.words.begin() + 1, arguments.words.end());
  const auto is_named = [](const QueueStatus& queue, const std::string& name) {
    return queue.queue.name == name || FullName(queue.queue) == name;
  };
  for (const std::string& name : names) {
    if (std::ranges::none_of(queues, [&](const QueueStatus& queue) { return is_named(queue, name); }))
      return absl::NotFoundError(Cat("queue ", name, " not found"));
  }
  std::erase_if(queues, [&](const QueueStatus& queue) {
    return !names.empty() && std::ranges::none_of(names, std::bind_front(is_named, std::cref(queue)));
  });
  if (arguments.structured()) {
    ArrayPrinter array(arguments.output);
    for (const QueueStatus& queue : queues) {
      BERTH_ASSIGN_OR_RETURN(Json json, Json::Parse(ToJson(queue)));
      array.Add(std::move(json));
    }
    array.Finish();
  } else if (queues.empty()) {
    Note("There are no queues.");
  } else {
    QueueUseTable(queues).Print();
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunResolve(const Arguments& arguments) {
  const std::vector<ObjectRef> pods = NamedPods(arguments);
  if (pods.size() != 1) return UsageError("resolve takes one pod");
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, OpenScheduler(arguments, OpenMode::kReadOnly));
  BERTH_ASSIGN_OR_RETURN(const RunnablePod pod, scheduler->Resolve(pods.front(), {}, {.mask_secrets = true}));
  if (arguments.structured()) {
    BERTH_ASSIGN_OR_RETURN(const Json json, Json::Parse(ToJson(pod)));
    PrintDocument(json, arguments.output);
    return absl::OkStatus();
  }
  PrintLine(Cat("Pod ", FullName(pod.pod), pod.node.empty() ? ", which has no node yet" : " on " + pod.node, ", with ",
                pod.grace_period.count(), "s to stop."));
  for (const RunnablePod::Container& container : pod.init_containers) PrintContainer("Init container", container);
  for (const RunnablePod::Container& container : pod.containers) PrintContainer("Container", container);
  return absl::OkStatus();
}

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
  BERTH_ASSIGN_OR_RETURN(std::optional<ObjectRef> object, SubjectOfHistory(arguments));
  BERTH_ASSIGN_OR_RETURN(const std::optional<WallTime> since, StartOfHistory(arguments));
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, OpenScheduler(arguments, OpenMode::kReadOnly));
  // A namespace may be called "jobs".
  if (const std::vector<ObjectRef> pods = NamedPods(arguments);
      pods.size() == 1 && !scheduler->Get(*object).ok() && scheduler->Get(pods[0]).ok())
    object = pods[0];
  BERTH_ASSIGN_OR_RETURN(std::vector<HistoryEntry> entries, scheduler->History(object));
  // A deleted object still has a history. A name with neither a history nor an object is most likely misspelt.
  if (entries.empty() && object) BERTH_RETURN_IF_ERROR(scheduler->Get(*object).status());
  const bool one_namespace = !object && arguments.namespace_given && !arguments.all_namespaces;
  std::erase_if(entries, [&](const HistoryEntry& entry) {
    return entry.time < since || (one_namespace && entry.pod.namespace_name != arguments.namespace_name);
  });
  if (arguments.structured()) {
    ArrayPrinter array(arguments.output);
    for (const HistoryEntry& entry : entries) {
      BERTH_ASSIGN_OR_RETURN(Json json, Json::Parse(ToJson(entry)));
      array.Add(std::move(json));
    }
    array.Finish();
  } else if (entries.empty()) {
    Note("No decision is on record.");
  } else {
    HistoryTable(entries, !object || !NamesKind(object->kind, "Pod")).Print();
  }
  return absl::OkStatus();
}

absl::Status RunMetrics(const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, OpenScheduler(arguments, OpenMode::kReadOnly));
  BERTH_ASSIGN_OR_RETURN(const std::vector<QueueStatus> queues, scheduler->ListQueueStatus());
  PrintVerbatim(metrics::Gauges(scheduler->metrics()) + metrics::QueueGauges(queues));
  return absl::OkStatus();
}

absl::Status RunDevices(const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, OpenScheduler(arguments, OpenMode::kReadOnly));
  const std::vector<std::string> nodes(arguments.words.begin() + 1, arguments.words.end());
  for (const std::string& name : nodes) BERTH_RETURN_IF_ERROR(scheduler->Get({"Node", "", name}).status());
  BERTH_ASSIGN_OR_RETURN(std::vector<DeviceStatus> devices, scheduler->ListDevices());
  std::erase_if(devices, [&](const DeviceStatus& device) {
    return !nodes.empty() && std::ranges::count(nodes, device.node) == 0;
  });
  if (arguments.structured()) {
    ArrayPrinter array(arguments.output);
    for (const DeviceStatus& device : devices) {
      BERTH_ASSIGN_OR_RETURN(Json json, Json::Parse(ToJson(device)));
      array.Add(std::move(json));
    }
    array.Finish();
  } else if (devices.empty()) {
    Note("There are no devices.");
  } else {
    DeviceTable(devices).Print();
  }
  return absl::OkStatus();
}

absl::Status RunTop(const Arguments& arguments) {
  if (!arguments.words.empty() && MeansAllQueues(arguments.words.front())) return TopOfQueues(arguments);
  if (!arguments.words.empty() && arguments.words.front() == "devices") return RunDevices(arguments);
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
