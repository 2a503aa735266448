// What may change in a pod that has a node: its images and scheduling gates, more tolerations, and its
// containers' resources. The host has been told to run the rest, and no effect would tell it otherwise.
#include "engine/intake/intake.h"
#include "schema/base/status_macros.h"

namespace berth::intake {
namespace {

using schema::Json;

template <typename Native>
bool AllPackAlike(const std::vector<std::unique_ptr<Native>>& a, const std::vector<std::unique_ptr<Native>>& b) {
  return std::ranges::equal(a, b, [](const auto& x, const auto& y) { return PackAlike(x.get(), y.get()); });
}

// A dump spells out the defaults that the original manifest left to the API server.
std::unique_ptr<fb::PodSpecT> WithDefaults(const cluster::Shape& shape) {
  std::unique_ptr<fb::PodSpecT> spec(shape.spec().UnPack());
  if (spec->scheduler_name.empty()) spec->scheduler_name = "default-scheduler";
  if (spec->restart_policy == fb::RestartPolicy::Unset) spec->restart_policy = fb::RestartPolicy::Always;
  if (spec->preemption_policy == fb::PreemptionPolicy::Unset)
    spec->preemption_policy = fb::PreemptionPolicy::PreemptLowerPriority;
  if (spec->affinity == nullptr) spec->affinity = std::make_unique<fb::AffinityT>();
  // How long a taint is tolerated may change.
  for (const auto& toleration : spec->tolerations) toleration->toleration_seconds.reset();
  // A record of an earlier reader lacks these, and the manifests are compared too.
  for (const auto& volume : spec->volumes) {
    volume->claim_read_only = false;
    volume->cloud_disk.reset();
  }
  std::ranges::sort(spec->node_selector, {}, [](const auto& label) { return std::tie(label->key, label->value); });
  return spec;
}

std::string ChangeInContainers(std::string_view list, const std::vector<std::unique_ptr<fb::ContainerT>>& before,
                               const std::vector<std::unique_ptr<fb::ContainerT>>& after) {
  if (before.size() != after.size()) return std::string(list);
  for (size_t i = 0; i < before.size(); ++i) {
    const std::string_view field = before[i]->name != after[i]->name                       ? "name"
                                   : !AllPackAlike(before[i]->ports, after[i]->ports)      ? "ports"
                                   : before[i]->restart_policy != after[i]->restart_policy ? "restartPolicy"
                                                                                           : "";
    if (!field.empty()) return Cat(list, "[", i, "].", field);
  }
  return {};
}

// The first field of the spec that scheduling reads and that differs; or empty.
std::string ChangeInShape(const cluster::Shape& old_shape, const cluster::Shape& new_shape) {
  if (&old_shape == &new_shape) return {};
  const std::unique_ptr<fb::PodSpecT> before = WithDefaults(old_shape);
  const std::unique_ptr<fb::PodSpecT> after = WithDefaults(new_shape);
  const bool keeps_tolerations = std::ranges::all_of(before->tolerations, [&](const auto& old) {
    return std::ranges::any_of(after->tolerations, [&](const auto& kept) { return PackAlike(old.get(), kept.get()); });
  });
  const std::pair<std::string_view, bool> same[] = {
      {"runtimeClassName", before->runtime_class_name == after->runtime_class_name},
      {"priorityClassName", before->priority_class_name == after->priority_class_name},
      {"nodeSelector", AllPackAlike(before->node_selector, after->node_selector)},
      {"affinity", PackAlike(before->affinity.get(), after->affinity.get())},
      {"tolerations", keeps_tolerations},
      {"topologySpreadConstraints",
       AllPackAlike(before->topology_spread_constraints, after->topology_spread_constraints)},
      {"volumes", AllPackAlike(before->volumes, after->volumes)},
      {"hostNetwork", before->host_network == after->host_network},
      {"resources", PackAlike(before->resources.get(), after->resources.get())},
      {"overhead", AllPackAlike(before->overhead, after->overhead)},
      {"resourceClaims",
       AllPackAlike(before->resource_claims, after->resource_claims) &&
           (before->device_claims.empty() || AllPackAlike(before->device_claims, after->device_claims))},
      {"schedulerName", before->scheduler_name == after->scheduler_name},
      {"restartPolicy", before->restart_policy == after->restart_policy},
      // A pod that joins another group takes that group's.
      {"priority", after->group != nullptr || old_shape.priority == new_shape.priority},
      {"preemptionPolicy", after->group != nullptr || before->preemption_policy == after->preemption_policy}};
  for (const auto& [field, is_same] : same) {
    if (!is_same) return std::string(field);
  }
  const std::string field = ChangeInContainers("containers", before->containers, after->containers);
  return field.empty() ? ChangeInContainers("initContainers", before->init_containers, after->init_containers) : field;
}

// The order of keys does not count, nor does a member that is absent on one side and empty or a default on the other.
bool MeanTheSame(const Json& a, const Json& b) {
  const auto is_nothing = [](const Json& json) {
    return json.items().empty() && json.members().empty() &&
           (json.text().empty() || (json.type() == Json::Type::kBool && !json.AsBool()));
  };
  if (is_nothing(a) && is_nothing(b)) return true;
  const auto agrees_with = [](const Json& other) {
    return [&other](const Json::Member& member) {
      const bool defaulted = member.first == "apiVersion" || member.first == "defaultMode" || member.first == "divisor";
      return (defaulted && other.At(member.first).is_null()) || MeanTheSame(member.second, other.At(member.first));
    };
  };
  return a.text() == b.text() && std::ranges::equal(a.items(), b.items(), MeanTheSame) &&
         std::ranges::all_of(a.members(), agrees_with(b)) &&
         std::ranges::all_of(b.members(), [&](const Json::Member& member) {
           return !a.At(member.first).is_null() || agrees_with(a)(member);
         });
}

// The same for the fields that say what runs, which only the manifest has. The containers are known to match in number.
std::string ChangeInManifest(const Json& before, const Json& after) {
  if (!MeanTheSame(before.At("volumes"), after.At("volumes"))) return "volumes";
  for (const std::string_view list : {"containers", "initContainers"}) {
    const std::vector<Json>& old_containers = before.At(list).items();
    const std::vector<Json>& new_containers = after.At(list).items();
    for (size_t i = 0; i < std::min(old_containers.size(), new_containers.size()); ++i) {
      for (const std::string_view field : {"command", "args", "workingDir", "env", "envFrom", "volumeMounts"}) {
        if (!MeanTheSame(old_containers[i].At(field), new_containers[i].At(field)))
          return Cat(list, "[", i, "].", field);
      }
    }
  }
  return {};
}

// A placed pod with the shape that an update gives it.
struct Resize {
  const schema::Manifest* manifest;
  const Pod* pod;
  cluster::ShapePtr shape;
};

// `on_node` are all the updates of one node's pods. They are judged together, and with the room that the batch frees.
absl::Status CheckRoom(const std::vector<Resize>& on_node, const Proposal& proposal) {
  const cluster::NodeInfo& node = *on_node.front().pod->node;
  for (const auto& [manifest, pod, shape] : on_node) {
    for (const auto& [resource, amount] : std::span(shape->requests.taken).first(shape->requests.real_count)) {
      if (amount <= pod->shape->requests.Of(resource)) continue;
      cluster::Wide room = node.resource(resource).allocatable - node.resource(resource).requested;
      for (const Resize& other : on_node)
        room -= cluster::Wide{other.shape->requests.Of(resource)} - other.pod->shape->requests.Of(resource);
      for (const Pod* other : node.pods) {
        if (proposal.removed.contains("Pod/" + other->key)) room += other->shape->requests.Of(resource);
      }
      if (room >= 0) continue;
      return absl::InvalidArgumentError(Cat(Describe(RefOf(*manifest)), ": node ", node.name.text(), " has too little ",
                                            resource.text(),
                                            " left for its larger resources.requests; delete or evict it first"));
    }
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status CheckPodUpdates(const state::State& state, Intake& intake, const Proposal& proposal) {
  std::map<cluster::Slot, std::vector<Resize>> resizes;
  for (const schema::Manifest* manifest : proposal.updates) {
    if (manifest->object->body.type != fb::Body::Pod) continue;
    const std::string key = ManifestKeyOf(RefOf(*manifest));
    const Pod& pod = *state.cluster().FindPod(SplitKey(key).second);
    if (!pod.assigned_node() || pod.digest == manifest->object->digest) continue;

    flatbuffers::FlatBufferBuilder copier;
    copier.Finish(fb::Object::Pack(copier, manifest->object.get()));
    const std::unique_ptr<fb::ObjectT> copy(flatbuffers::GetRoot<fb::Object>(copier.GetBufferPointer())->UnPack());
    const cluster::PodRecord updated = intake.Admit(*copy, &pod);
    // While a bind is open, another node is the host's word on where it has started the pod.
    const bool moves = pod.bound() && updated.applied_node && updated.applied_node != pod.assigned_node();
    std::string field = moves ? "nodeName" : ChangeInShape(*pod.shape, *updated.shape);
    if (field.empty()) {
      BERTH_ASSIGN_OR_RETURN(const std::string stored, state.cluster().manifests().Read(key));
      field = ChangeInManifest(Json::Parse(stored).value_or(Json()).At("spec"),
                               Json::Parse(manifest->json).value_or(Json()).At("spec"));
    }
    if (field.empty()) {
      // A resize that the host knows of takes its room when that is free.
      if (pod.node == nullptr || !pod.node->exists() || updated.shape->spec().resize() != fb::Resize::None) continue;
      // Of two updates of one pod, the later counts.
      std::vector<Resize>& on_node = resizes[pod.node->slot];
      std::erase_if(on_node, [&](const Resize& resize) { return resize.pod == &pod; });
      on_node.push_back({manifest, &pod, updated.shape});
      continue;
    }
    return CannotChange(*manifest, "spec." + field,
                        Cat("while the pod is on node ", pod.assigned_node().text(), "; delete or evict it first"));
  }
  for (const auto& [slot, on_node] : resizes) BERTH_RETURN_IF_ERROR(CheckRoom(on_node, proposal));
  return absl::OkStatus();
}

}  // namespace berth::intake
