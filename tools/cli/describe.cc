// `berth describe`: everything that bears on why an object is as it is.

#include <absl/strings/ascii.h>

#include <string>
#include <vector>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "schema/kinds.h"
#include "tools/cli/commands.h"
#include "tools/cli/input.h"
#include "tools/cli/open.h"
#include "tools/cli/survey.h"
#include "tools/output/columns.h"
#include "tools/output/queues.h"
#include "tools/output/tables.h"

namespace berth::cli {
namespace {

using schema::Json;

constexpr size_t kMaxHistoryShown = 10;

std::string_view MeaningOf(PodState state) {
  switch (state) {
    case PodState::kActive:
      return " (queued for an attempt)";
    case PodState::kBackoff:
      return " (to be tried again after a delay)";
    case PodState::kUnschedulable:
      return " (to be tried again when something changes that could help)";
    case PodState::kGated:
      return " (not queued)";
    case PodState::kWaitingAtPermit:
      return " (holding its room until a plugin allows it)";
    case PodState::kAssumed:
      return " (holding its room until the host settles its bind)";
    case PodState::kTerminating:
      return " (holding its room until it is gone)";
    default:
      return "";
  }
}

// The keys by which the Survey's lists are searched.
template <typename Item>
std::string UidOf(const Item& item) {
  return item.uid;
}
template <typename Item>
std::string NodeOf(const Item& item) {
  return item.node;
}
std::string NodeOfEviction(const Effect& effect) { return effect.type == EffectType::kEvict ? effect.node : ""; }
std::string NominatedNodeOf(const PodStatus& pod) { return IsPending(pod) ? pod.nominated_node : ""; }
std::string KindAndName(const ObjectRef& object) { return Cat(object.kind, "/", FullName(object)); }
std::string GangOf(const Effect& effect) { return Cat(effect.pod.namespace_name, "/", effect.group); }

std::vector<Lookup<PodStatus>::Match> WithUids(const Survey::Uids& uids) {
  std::vector<Lookup<PodStatus>::Match> matches;
  for (const std::string& uid : uids) matches.push_back({UidOf<PodStatus>, uid});
  return matches;
}

class Description {
 public:
  Description(Survey& survey, WallTime now, Object object, Json manifest)
      : survey_(survey),
        scheduler_(survey.scheduler()),
        now_(now),
        object_(std::move(object)),
        manifest_(std::move(manifest)) {}

  absl::Status Print() {
    const std::string& kind = object_.ref.kind;
    BERTH_ASSIGN_OR_RETURN(effects_, survey_.Effects());
    AddMetadata();
    if (kind == "Pod") {
      BERTH_RETURN_IF_ERROR(AddPod());
    } else if (kind == "Node") {
      BERTH_RETURN_IF_ERROR(AddNode());
    } else if (kind == "PersistentVolumeClaim") {
      BERTH_RETURN_IF_ERROR(AddClaim());
    } else if (kind == "PersistentVolume") {
      AddEffects(effects_->Where([](const Effect& effect) { return effect.volume; }, object_.ref.name));
    } else if (kind == "ResourceQuota") {
      AddQuota();
    } else if (IsQueueKind(kind)) {
      BERTH_RETURN_IF_ERROR(AddQueue());
    } else if (IsPodGroupKind(kind)) {
      BERTH_RETURN_IF_ERROR(AddGroup());
    } else if (schema::FamilyOf(kind) == Family::kWorkloads) {
      BERTH_RETURN_IF_ERROR(AddOwnedPods());
    }
    BERTH_RETURN_IF_ERROR(AddDevices());
    BERTH_RETURN_IF_ERROR(AddHistory());
    fields_.Print();
    for (const auto& [title, table] : sections_) {
      PrintLine();
      PrintLine(title + ":");
      table.Print("  ");
    }
    return absl::OkStatus();
  }

 private:
  const std::string& namespace_name() const { return object_.ref.namespace_name; }

  void AddField(std::string_view name, std::string value) {
    if (!value.empty()) fields_.Add({Cat(name, ":"), std::move(value)});
  }

  void AddMetadata() {
    AddField(manifest_.At("kind").text(), FullName(object_.ref));
    AddField("UID", object_.uid);
    AddField("Terminating since", AtPath(manifest_, "metadata.deletionTimestamp").text());
    AddField("Labels", Flattened(AtPath(manifest_, "metadata.labels")));
    for (const Json& owner : AtPath(manifest_, "metadata.ownerReferences").items()) {
      AddField("Owner", Cat(owner.At("kind").text(), " ", owner.At("name").text()));
    }
    for (const Json& condition : AtPath(manifest_, "status.conditions").items()) {
      if (condition.At("type").text() == "ReplicaFailure") AddField("Cannot make pods", condition.At("message").text());
    }
    // A quota gets a table instead.
    if (object_.ref.kind == "ResourceQuota") return;
    for (const Column& column : ColumnsOf(object_.ref.kind)) {
      AddField(Cat(column.heading.substr(0, 1), absl::AsciiStrToLower(ToAbsl(column.heading.substr(1)))),
               column.ValueIn(manifest_));
    }
  }

  void AddQuota() {
    for (const Json& scope : AtPath(manifest_, "spec.scopes").items()) AddField("Scope", scope.text());
    for (const Json& scope : AtPath(manifest_, "spec.scopeSelector.matchExpressions").items()) {
      std::string text = Cat(scope.At("scopeName").text(), " ", scope.At("operator").text());
      for (const Json& value : scope.At("values").items()) text += " " + value.text();
      AddField("Scope", std::move(text));
    }
    Table table({"RESOURCE", "USED", "HARD"});
    for (const auto& [name, hard] : AtPath(manifest_, "status.hard").members())
      table.Add({name, AtPath(manifest_, "status.used").At(name).text(), hard.text()});
    sections_.emplace_back("Use", std::move(table));
  }

  void AddEffects(const std::vector<Effect>& effects) {
    if (!effects.empty()) sections_.emplace_back("Open effects", EffectTable(effects, now_, false));
  }

  absl::Status AddPods(const std::string& title, const std::vector<Lookup<PodStatus>::Match>& matches) {
    BERTH_ASSIGN_OR_RETURN(auto* const all, survey_.Pods(namespace_name()));
    const std::vector<PodStatus> pods = all->AnyOf(matches);
    if (!pods.empty()) sections_.emplace_back(title, PodTable(pods, namespace_name().empty(), false));
    return absl::OkStatus();
  }

  absl::Status AddPod() {
    BERTH_ASSIGN_OR_RETURN(const PodStatus pod, scheduler_.GetPodStatus(object_.ref));
    AddField("Priority", Cat(pod.priority));
    AddField("State", Cat(StateOf(pod), MeaningOf(pod.state)));
    AddField("Node", pod.node);
    AddField("Nominated for", pod.nominated_node);
    AddField("Reason", IsPending(pod) ? WhyPending(pod) : pod.message);
    if (pod.attempts > 0) AddField("Attempts", Cat(pod.attempts));
    AddField("Last refusal", pod.last_refusal);
    if (IsPending(pod) && scheduler_.info().paused) AddField("Store", "paused after a restore, until `berth resume`");
    if (IsPending(pod)) AddField("Node by node", Cat("berth explain ", FullName(pod.pod)));

    // A nominated pod waits for the evictions on its node.
    AddEffects(effects_->AnyOf({{UidOf<Effect>, pod.uid}, {NodeOfEviction, pod.nominated_node}}));
    if (!pod.group.empty()) BERTH_RETURN_IF_ERROR(AddGangStatus(pod.group));
    return AddVolumes();
  }

  absl::Status AddHistory() {
    BERTH_ASSIGN_OR_RETURN(auto* const all, survey_.History());
    std::vector<HistoryEntry> history =
        all->Where([](const HistoryEntry& entry) { return KindAndName(entry.pod); }, KindAndName(object_.ref));
    if (history.size() > kMaxHistoryShown) history.erase(history.begin(), history.end() - kMaxHistoryShown);
    if (!history.empty()) sections_.emplace_back("Latest decisions", HistoryTable(history, false));
    return absl::OkStatus();
  }

  absl::Status AddGangStatus(const std::string& name) {
    BERTH_ASSIGN_OR_RETURN(auto* const all, survey_.Groups());
    const std::vector<GroupStatus> groups =
        all->Where([](const GroupStatus& group) { return FullName(group.group); }, Cat(namespace_name(), "/", name));
    if (groups.empty()) {
      AddField("Gang", name + ", whose PodGroup is missing");
    } else {
      sections_.emplace_back("Gang", GroupTable(groups));
    }
    return absl::OkStatus();
  }

  // The volume that the claim has, or that an open bind is about to give it.
  absl::StatusOr<std::string> VolumeOf(const ObjectRef& claim, const Json& manifest) const {
    BERTH_ASSIGN_OR_RETURN(const std::string promised, survey_.VolumePromisedTo(claim));
    return promised.empty() ? AtPath(manifest, "spec.volumeName").text() : promised;
  }

  std::string LocationOf(const std::string& volume) const {
    if (volume.empty()) return "no volume yet";
    const absl::StatusOr<Json> manifest = GetManifest(scheduler_, {"PersistentVolume", "", volume});
    return manifest.ok() ? VolumeLocation(*manifest) : std::string(manifest.status().message());
  }

  absl::Status AddVolumes() {
    const std::vector<std::string> claims = ClaimsOf(manifest_);
    if (claims.empty()) return absl::OkStatus();
    Table table({"CLAIM", "VOLUME", "LOCATION"});
    for (const std::string& name : claims) {
      const ObjectRef claim{"PersistentVolumeClaim", namespace_name(), name};
      if (const absl::StatusOr<Json> manifest = GetManifest(scheduler_, claim); manifest.ok()) {
        BERTH_ASSIGN_OR_RETURN(const std::string volume, VolumeOf(claim, *manifest));
        table.Add({name, OrDash(volume), LocationOf(volume)});
      } else {
        table.Add({name, OrDash(""), std::string(manifest.status().message())});
      }
    }
    sections_.emplace_back("Volumes", std::move(table));
    return absl::OkStatus();
  }

  // A node's own, a slice's pool, or those that a claim or a pod has.
  absl::Status AddDevices() {
    const ObjectRef& ref = object_.ref;
    const bool is_holder = ref.kind == "Pod" || ref.kind == "ResourceClaim";
    if (!is_holder && ref.kind != "Node" && ref.kind != "ResourceSlice") return absl::OkStatus();
    BERTH_ASSIGN_OR_RETURN(auto* const all, survey_.Devices());
    std::vector<DeviceStatus> devices;
    if (is_holder) {
      devices = all->Where([](const DeviceStatus& device) { return std::string(device.holders.empty() ? "" : "held"); },
                           "held");
      for (DeviceStatus& device : devices) {
        std::erase_if(device.holders, [&](const DeviceStatus::Holder& holder) {
          return holder.claim != ref && std::ranges::count(holder.pods, ref) == 0;
        });
      }
      std::erase_if(devices, [](const DeviceStatus& device) { return device.holders.empty(); });
    } else if (ref.kind == "Node") {
      devices = all->Where(NodeOf<DeviceStatus>, ref.name);
    } else {
      devices =
          all->Where([](const DeviceStatus& device) { return Cat(device.driver, "/", device.pool); },
                     Cat(AtPath(manifest_, "spec.driver").text(), "/", AtPath(manifest_, "spec.pool.name").text()));
    }
    if (!devices.empty())
      sections_.emplace_back(ref.kind == "ResourceSlice" ? "Pool" : "Devices", DeviceTable(devices));
    return absl::OkStatus();
  }

  absl::Status AddNode() {
    const std::string& name = object_.ref.name;
    BERTH_ASSIGN_OR_RETURN(auto* const nodes, survey_.Nodes());
    for (const NodeUsage& node : nodes->Where([](const NodeUsage& usage) { return usage.name; }, name)) {
      AddField("State", StateOf(node));
      AddField("Cordoned by", Enumerated(node.cordoned_by));
      Table table;
      for (const ResourceUse& use : UseOf(node, true)) {
        table.Add({use.resource, Bar(use.percent), Cat(use.percent, "%"), use.amounts});
      }
      sections_.emplace_back("Requested", std::move(table));
    }
    AddField("Taints", Enumerated(TaintsOf(manifest_)));
    AddEffects(effects_->Where(NodeOf<Effect>, name));
    BERTH_RETURN_IF_ERROR(AddPods("Pods", {{NodeOf<PodStatus>, name}}));
    return AddPods("Nominated", {{NominatedNodeOf, name}});
  }

  absl::Status AddClaim() {
    BERTH_ASSIGN_OR_RETURN(const std::string volume, VolumeOf(object_.ref, manifest_));
    AddField("Location", LocationOf(volume));
    AddEffects(effects_->Where([](const Effect& effect) { return FullName(effect.claim); }, FullName(object_.ref)));
    BERTH_ASSIGN_OR_RETURN(const Survey::Uids users, survey_.PodsUsing(object_.ref));
    return AddPods("Used by", WithUids(users));
  }

  absl::Status AddGroup() {
    const std::string& name = object_.ref.name;
    BERTH_RETURN_IF_ERROR(AddGangStatus(name));
    AddEffects(effects_->Where(GangOf, FullName(object_.ref)));
    return AddPods("Members", {{[](const PodStatus& pod) { return pod.group; }, name}});
  }

  absl::Status AddQueue() {
    BERTH_ASSIGN_OR_RETURN(std::vector<QueueStatus> queues, scheduler_.ListQueueStatus());
    std::erase_if(queues,
                  [&](const QueueStatus& each) { return each.queue != object_.ref && each.parent != object_.ref; });
    if (queues.empty()) return absl::OkStatus();
    const QueueStatus& queue = queues.front();
    AddField("Parent", queue.parent.name);
    AddField("State", queue.message.empty() ? "open" : queue.message);
    AddField("Workloads", Cat(queue.running_workloads, " running, ", queue.waiting_workloads, " waiting"));
    sections_.emplace_back("Quotas and use", QueueTable(queues, true));
    return absl::OkStatus();
  }

  absl::Status AddOwnedPods() {
    BERTH_ASSIGN_OR_RETURN(const Survey::Uids owned, survey_.PodsOwnedBy(object_));
    return AddPods("Pods", WithUids(owned));
  }

  Survey& survey_;
  const Scheduler& scheduler_;
  WallTime now_;
  Object object_;
  Json manifest_;
  Lookup<Effect>* effects_ = nullptr;
  Table fields_;
  std::vector<std::pair<std::string, Table>> sections_;
};

// One word that names no kind is a pod.
absl::StatusOr<std::vector<ObjectRef>> ObjectsToDescribe(const Arguments& arguments) {
  const std::string& first = arguments.words.front();
  const size_t slash = first.find('/');
  const bool has_kind = slash != std::string::npos && !schema::ResolveKind(first.substr(0, slash), {}).empty();
  if (arguments.words.size() == 1 && !has_kind) return NamedPods(arguments);
  return NamedObjects(arguments);
}

}  // namespace

absl::Status RunDescribe(const Arguments& arguments) {
  BERTH_ASSIGN_OR_RETURN(const std::vector<ObjectRef> named, ObjectsToDescribe(arguments));
  BERTH_ASSIGN_OR_RETURN(const Time now, TimeOf(arguments));
  BERTH_ASSIGN_OR_RETURN(const auto scheduler, OpenScheduler(arguments, OpenMode::kReadOnly));
  Survey survey(*scheduler);
  for (const ObjectRef& name : named) {
    BERTH_ASSIGN_OR_RETURN(Object object, scheduler->Get(name));
    BERTH_ASSIGN_OR_RETURN(Json manifest, ManifestOf(object));
    if (&name != &named.front()) PrintLine();
    BERTH_RETURN_IF_ERROR(Description(survey, now.wall, std::move(object), std::move(manifest)).Print());
  }
  return absl::OkStatus();
}

}  // namespace berth::cli
