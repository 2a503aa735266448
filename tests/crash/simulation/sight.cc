#include "tests/crash/simulation/sight.h"

#include <algorithm>

#include "schema/json/json.h"
#include "tests/crash/simulation/basics.h"

namespace berth::test {
namespace {

using schema::Json;

int64_t WholeNumber(const Json& json) { return json.is_null() ? 0 : std::stoll(json.text()); }

const Json& FirstOf(const Json& list) { return list.items().empty() ? list.At("") : list.items().front(); }

Demands DemandsOf(const Json& pod) {
  const Json& spec = pod.At("spec");
  const Json& container = FirstOf(spec.At("containers"));
  const Json& affinity = spec.At("affinity");
  const Json& apart = FirstOf(affinity.At("podAntiAffinity").At("requiredDuringSchedulingIgnoredDuringExecution"));
  const Json& required = affinity.At("nodeAffinity").At("requiredDuringSchedulingIgnoredDuringExecution");
  const Json& pin = FirstOf(FirstOf(required.At("nodeSelectorTerms")).At("matchFields"));
  Demands demands{.cpus = WholeNumber(container.At("resources").At("requests").At("cpu")),
                  .gpus = WholeNumber(container.At("resources").At("limits").At("example.com/gpu")),
                  .host_port = WholeNumber(FirstOf(container.At("ports")).At("hostPort")),
                  .app = pod.At("metadata").At("labels").At("app").text(),
                  .apart_from = apart.At("labelSelector").At("matchLabels").At("app").text(),
                  .zone = spec.At("nodeSelector").At("zone").text(),
                  .role = pod.At("metadata").At("annotations").At("volcano.sh/task-spec").text(),
                  .queue = pod.At("metadata").At("annotations").At("scheduling.volcano.sh/queue-name").text(),
                  .only_node = FirstOf(pin.At("values")).text(),
                  .tolerates = !spec.At("tolerations").is_null(),
                  .has_owner = !pod.At("metadata").At("ownerReferences").is_null()};
  for (const Json& volume : spec.At("volumes").items()) {
    demands.claims.push_back(volume.At("ephemeral").is_null()
                                 ? volume.At("persistentVolumeClaim").At("claimName").text()
                                 : Cat(pod.At("metadata").At("name").text(), "-", volume.At("name").text()));
  }
  demands.device_claims = spec.At("resourceClaims").items().size();
  demands.wants_camera = !container.At("resources").At("limits").At("example.com/camera").is_null();
  demands.plain = demands.claims.empty() && demands.queue.empty() && demands.device_claims == 0 &&
                  !demands.wants_camera && !demands.tolerates && affinity.At("podAffinity").is_null() &&
                  spec.At("topologySpreadConstraints").is_null();
  return demands;
}

void AddNaglfarGroup(const std::string& path, const Json& spec, bool below_root, Sight& sight) {
  sight.groups[path] = {.minimum = spec.At("minMember").AsInt(),
                        .nested = below_root || !spec.At("subGroups").is_null()};
  for (const auto& [name, child] : spec.At("subGroups").members()) {
    AddNaglfarGroup(Cat(path, ".", name), child, true, sight);
  }
}

void AddGroup(const std::string& name, const Json& json, Sight& sight) {
  const Json& spec = json.At("spec");
  AddNaglfarGroup(name, spec, false, sight);
  SeenGroup& group = sight.groups[name];
  group.minimum = spec.At("schedulingPolicy").At("gang").At("minCount").AsInt(group.minimum);
  group.in_one_zone = !spec.At("schedulingConstraints").is_null();
  for (const auto& [role, minimum] : spec.At("minTaskMember").members()) group.role_minimums[role] = minimum.AsInt();
}

template <typename Visitor>
void ForEachManifest(const Scheduler& scheduler, const std::string& kind, Visitor visit) {
  for (const Object& object : Must(scheduler.List({kind}))) visit(object.ref.name, Must(Json::Parse(object.json)));
}

void LookAtWhatTheHostSets(const Scheduler& scheduler, Sight& sight) {
  ForEachManifest(scheduler, "Node", [&](const std::string& name, const Json& json) {
    const Json& capacity = json.At("status").At("capacity");
    sight.nodes[name] = {name,
                         WholeNumber(capacity.At("cpu")),
                         WholeNumber(capacity.At("example.com/gpu")),
                         WholeNumber(capacity.At("pods")),
                         json.At("metadata").At("labels").At("zone").text(),
                         json.At("spec").At("unschedulable").AsBool() || !json.At("spec").At("taints").items().empty()};
  });
  ForEachManifest(scheduler, "podgroups",
                  [&](const std::string& name, const Json& json) { AddGroup(name, json, sight); });
  ForEachManifest(scheduler, "queues", [&](const std::string& name, const Json& json) {
    if (const Json& cpus = json.At("spec").At("capability").At("cpu"); !cpus.is_null())
      sight.queue_limits[name] = WholeNumber(cpus);
  });
  ForEachManifest(scheduler, "PodDisruptionBudget", [&](const std::string&, const Json& json) {
    const Json& spec = json.At("spec");
    sight.budgets[spec.At("selector").At("matchLabels").At("app").text()] = spec.At("minAvailable").AsInt();
  });
}

void LookAtStorage(const Scheduler& scheduler, Sight& sight) {
  ForEachManifest(scheduler, "PersistentVolume", [&](const std::string& name, const Json& json) {
    const Json& term = FirstOf(json.At("spec").At("nodeAffinity").At("required").At("nodeSelectorTerms"));
    sight.volumes[name] = {json.At("metadata").At("uid").text(), json.At("spec").At("claimRef").At("name").text(),
                           FirstOf(FirstOf(term.At("matchExpressions")).At("values")).text(),
                           json.At("status").At("phase").text() == "Released",
                           json.At("spec").At("persistentVolumeReclaimPolicy").text() == "Delete"};
  });
  ForEachManifest(scheduler, "PersistentVolumeClaim", [&](const std::string& name, const Json& json) {
    sight.claims[name] = {json.At("metadata").At("uid").text(), json.At("spec").At("volumeName").text(),
                          FirstOf(json.At("spec").At("accessModes")).text() == "ReadWriteOncePod",
                          !json.At("metadata").At("deletionTimestamp").is_null()};
  });
}

}  // namespace

const SeenPod* Sight::FindPod(const std::string& uid) const {
  const auto found = pods.find(uid);
  return found == pods.end() ? nullptr : &found->second;
}

const Effect* Sight::FindEffect(EffectType type, const std::string& uid) const {
  for (const auto& [id, effect] : effects) {
    if (effect.type == type && effect.uid == uid) return &effect;
  }
  return nullptr;
}

bool Sight::MayBeRunning(const SeenPod& pod) const {
  return pod.bound() || FindEffect(EffectType::kBind, pod.uid) != nullptr;
}

std::string Sight::VolumeOf(const SeenPod& pod, const std::string& claim) const {
  if (const Effect* bind = FindEffect(EffectType::kBind, pod.uid)) {
    const auto matched = std::ranges::find(bind->volumes, claim, &Effect::Volume::claim);
    if (matched != bind->volumes.end()) return matched->volume;
  }
  return claims.contains(claim) ? claims.at(claim).volume : "";
}

Sight Look(const Scheduler& scheduler, const Sight& last, bool after_step) {
  Sight sight;
  if (after_step) {
    sight.nodes = last.nodes;
    sight.groups = last.groups;
    sight.budgets = last.budgets;
    sight.queue_limits = last.queue_limits;
  } else {
    LookAtWhatTheHostSets(scheduler, sight);
  }
  LookAtStorage(scheduler, sight);
  for (NodeUsage& usage : Must(scheduler.ListNodeUsage())) {
    Require(sight.nodes.contains(usage.name), "node ", usage.name, " has usage and no manifest");
    sight.nodes[usage.name].usage = usage;
  }
  for (const Effect& effect : Must(scheduler.OpenEffects())) sight.effects[effect.id] = effect;
  for (const PodStatus& status : Must(scheduler.ListPodStatus())) {
    const SeenPod* known = last.FindPod(status.uid);
    SeenPod pod{status, known != nullptr ? known->demands : nullptr, status.state == PodState::kTerminating};
    if (known == nullptr) {
      pod.demands = std::make_shared<Demands>(DemandsOf(Must(Json::Parse(Must(scheduler.Get(status.pod)).json))));
    }
    Require(sight.pods.emplace(status.uid, std::move(pod)).second, "two pods have the UID ", status.uid);
  }
  return sight;
}

std::string Describe(const PodStatus& pod) {
  const auto field = [](const char* name, const std::string& value) { return value.empty() ? value : name + value; };
  return Cat(pod.pod.name, " ", pod.uid, " ", NameOf(pod.state), field(" on ", pod.node),
             field(" nominated=", pod.nominated_node), " priority=", pod.priority, field(" group=", pod.group),
             " attempts=", pod.attempts, field(": ", pod.message), field("; last refusal: ", pod.last_refusal));
}

std::string Describe(Effect effect) {
  effect.repeat = false;
  return ToJson(effect);
}

std::vector<std::string> Answers(const Scheduler& scheduler) {
  std::vector<std::string> lines;
  for (const PodStatus& pod : Must(scheduler.ListPodStatus())) lines.push_back(Describe(pod));
  for (const Effect& effect : Must(scheduler.OpenEffects())) lines.push_back(Describe(effect));
  for (const NodeUsage& node : Must(scheduler.ListNodeUsage())) {
    std::string& line = lines.emplace_back(Cat(node.name, node.unschedulable ? " cordoned" : ""));
    for (const auto& [name, resource] : node.resources) {
      line += Cat(" ", name, "=", resource.requested, "/", resource.allocatable);
    }
  }
  for (const GroupStatus& group : Must(scheduler.ListGroupStatus())) {
    lines.push_back(Cat(group.group.name, ".", group.subgroup, " members=", group.members, " placed=", group.placed,
                        " bound=", group.bound, " ", group.message));
  }
  for (const DeviceStatus& device : Must(scheduler.ListDevices())) lines.push_back(ToJson(device));
  for (const QueueStatus& queue : Must(scheduler.ListQueueStatus())) lines.push_back(ToJson(queue));
  for (Object& object : Must(scheduler.List({}))) lines.push_back(std::move(object.json));
  const StoreInfo info = scheduler.info();
  lines.push_back(Cat("epoch ", info.epoch, info.paused ? " paused" : ""));
  return lines;
}

}  // namespace berth::test
