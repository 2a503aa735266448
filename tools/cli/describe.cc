// `berth describe`: everything that bears on why an object is as it is.

#include <absl/strings/ascii.h>

#include <algorithm>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "schema/kinds.h"
#include "tools/cli/commands.h"
#include "tools/cli/input.h"
#include "tools/cli/open.h"
#include "tools/cli/survey.h"
#include "tools/output/columns.h"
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

template <typename Item, typename Test>
std::vector<Item> Those(const std::vector<Item>& items, Test test) {
  std::vector<Item> chosen;
  std::ranges::copy_if(items, std::back_inserter(chosen), test);
  return chosen;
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
      AddEffects([&](const Effect& effect) { return effect.volume == object_.ref.name; });
    } else if (IsPodGroupKind(kind)) {
      BERTH_RETURN_IF_ERROR(AddGroup());
    } else if (schema::FamilyOf(kind) == Family::kWorkloads) {
      BERTH_RETURN_IF_ERROR(AddOwnedPods());
    }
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
    for (const Column& column : ColumnsOf(object_.ref.kind)) {
      AddField(Cat(column.heading.substr(0, 1), absl::AsciiStrToLower(ToAbsl(column.heading.substr(1)))),
               column.ValueIn(manifest_));
    }
  }

  template <typename Test>
  void AddEffects(Test concerns) {
    const std::vector<Effect> effects = Those(*effects_, concerns);
    if (!effects.empty()) sections_.emplace_back("Open effects", EffectTable(effects, now_, false));
  }

  template <typename Test>
  absl::Status AddPods(const std::string& title, Test concerns) {
    BERTH_ASSIGN_OR_RETURN(const auto* all, survey_.Pods(namespace_name()));
    const std::vector<PodStatus> pods = Those(*all, concerns);
    if (!pods.empty()) sections_.emplace_back(title, PodTable(pods, namespace_name().empty(), false));
    return absl::OkStatus();
  }

  absl::Status AddPod() {
    BERTH_ASSIGN_OR_RETURN(const PodStatus pod, scheduler_.GetPodStatus(object_.ref));
    AddField("Priority", Cat(pod.priority));
    AddField("State", Cat(NameOf(pod.state), MeaningOf(pod.state)));
    AddField("Node", pod.node);
    AddField("Nominated for", pod.nominated_node);
    AddField("Reason", IsPending(pod) ? WhyPending(pod) : pod.message);
    if (pod.attempts > 0) AddField("Attempts", Cat(pod.attempts));
    AddField("Last refusal", pod.last_refusal);
    if (IsPending(pod) && scheduler_.info().paused) AddField("Store", "paused after a restore, until `berth resume`");
    if (IsPending(pod)) AddField("Node by node", Cat("berth explain ", FullName(pod.pod)));

    // A nominated pod waits for the evictions on its node.
    AddEffects([&](const Effect& effect) {
      return effect.uid == pod.uid || (effect.type == EffectType::kEvict && effect.node == pod.nominated_node);
    });
    if (!pod.group.empty()) BERTH_RETURN_IF_ERROR(AddGangStatus(pod.group));
    AddVolumes();
    return absl::OkStatus();
  }

  absl::Status AddHistory() {
    BERTH_ASSIGN_OR_RETURN(const auto* all, survey_.History());
    std::vector<HistoryEntry> history =
        Those(*all, [&](const HistoryEntry& entry) { return entry.pod == object_.ref; });
    if (history.size() > kMaxHistoryShown) history.erase(history.begin(), history.end() - kMaxHistoryShown);
    if (!history.empty()) sections_.emplace_back("Latest decisions", HistoryTable(history, false));
    return absl::OkStatus();
  }

  absl::Status AddGangStatus(const std::string& name) {
    BERTH_ASSIGN_OR_RETURN(const auto* all, survey_.Groups());
    const std::vector<GroupStatus> groups = Those(*all, [&](const GroupStatus& group) {
      return group.group.namespace_name == namespace_name() && group.group.name == name;
    });
    if (groups.empty()) {
      AddField("Gang", name + ", whose PodGroup is missing");
    } else {
      sections_.emplace_back("Gang", GroupTable(groups));
    }
    return absl::OkStatus();
  }

  // The volume that the claim has, or that an open bind is about to give it.
  std::string VolumeOf(const std::string& claim, const Json& manifest) const {
    for (const Effect& effect : *effects_) {
      const auto match = std::ranges::find(effect.volumes, claim, &Effect::Volume::claim);
      if (effect.pod.namespace_name == namespace_name() && match != effect.volumes.end()) return match->volume;
    }
    return AtPath(manifest, "spec.volumeName").text();
  }

  std::string LocationOf(const std::string& volume) const {
    if (volume.empty()) return "no volume yet";
    const absl::StatusOr<Json> manifest = GetManifest(scheduler_, {"PersistentVolume", "", volume});
    return manifest.ok() ? VolumeLocation(*manifest) : std::string(manifest.status().message());
  }

  void AddVolumes() {
    const std::vector<std::string> claims = ClaimsOf(manifest_);
    if (claims.empty()) return;
    Table table({"CLAIM", "VOLUME", "LOCATION"});
    for (const std::string& claim : claims) {
      const absl::StatusOr<Json> manifest = GetManifest(scheduler_, {"PersistentVolumeClaim", namespace_name(), claim});
      const std::string volume = manifest.ok() ? VolumeOf(claim, *manifest) : "";
      table.Add({claim, OrDash(volume), manifest.ok() ? LocationOf(volume) : std::string(manifest.status().message())});
    }
    sections_.emplace_back("Volumes", std::move(table));
  }

  absl::Status AddNode() {
    const std::string& name = object_.ref.name;
    BERTH_ASSIGN_OR_RETURN(const auto* nodes, survey_.Nodes());
    if (const auto node = std::ranges::find(*nodes, name, &NodeUsage::name); node != nodes->end()) {
      AddField("State", node->unschedulable ? "cordoned" : "schedulable");
      Table table;
      for (const ResourceUse& use : UseOf(*node, true)) {
        table.Add({use.resource, Bar(use.percent), Cat(use.percent, "%"), use.amounts});
      }
      sections_.emplace_back("Requested", std::move(table));
    }
    AddField("Taints", Enumerated(TaintsOf(manifest_)));
    AddEffects([&](const Effect& effect) { return effect.node == name; });
    BERTH_RETURN_IF_ERROR(AddPods("Pods", [&](const PodStatus& pod) { return pod.node == name; }));
    return AddPods("Nominated", [&](const PodStatus& pod) { return IsPending(pod) && pod.nominated_node == name; });
  }

  absl::Status AddClaim() {
    const std::string& name = object_.ref.name;
    AddField("Location", LocationOf(VolumeOf(name, manifest_)));
    AddEffects([&](const Effect& effect) { return FullName(effect.claim) == FullName(object_.ref); });
    BERTH_ASSIGN_OR_RETURN(const Survey::Uids users, survey_.PodsUsing(object_.ref));
    return AddPods("Used by", [&](const PodStatus& pod) { return users.contains(pod.uid); });
  }

  absl::Status AddGroup() {
    const std::string& name = object_.ref.name;
    BERTH_RETURN_IF_ERROR(AddGangStatus(name));
    AddEffects(
        [&](const Effect& effect) { return effect.pod.namespace_name == namespace_name() && effect.group == name; });
    return AddPods("Members", [&](const PodStatus& pod) { return pod.group == name; });
  }

  absl::Status AddOwnedPods() {
    BERTH_ASSIGN_OR_RETURN(const Survey::Uids owned, survey_.PodsOwnedBy(object_));
    return AddPods("Pods", [&](const PodStatus& pod) { return owned.contains(pod.uid); });
  }

  Survey& survey_;
  const Scheduler& scheduler_;
  WallTime now_;
  Object object_;
  Json manifest_;
  const std::vector<Effect>* effects_ = nullptr;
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
