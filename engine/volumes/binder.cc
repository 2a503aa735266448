#include "engine/volumes/binder.h"

#include <absl/strings/str_split.h>

#include "engine/cluster/node_selection.h"
#include "schema/in_tree_plugins.h"

namespace berth::volumes {
namespace {

bool IsLargeEnoughAndAlike(const Volume& volume, const Claim& claim) {
  return volume.capacity >= claim.spec().storage() && volume.spec().volume_mode() == claim.spec().volume_mode() &&
         View(volume.spec().volume_attributes_class_name()) == View(claim.spec().volume_attributes_class_name()) &&
         !volume.object.metadata().deletion_timestamp();
}

bool HasAccessModes(const Volume& volume, const Claim& claim) {
  const auto& offered = Each(volume.spec().access_modes());
  const auto& wanted = Each(claim.spec().access_modes());
  return std::all_of(wanted.begin(), wanted.end(),
                     [&](auto mode) { return std::find(offered.begin(), offered.end(), mode) != offered.end(); });
}

cluster::Selector SelectorOf(cluster::Cluster& cluster, const Claim& claim) {
  const fb::LabelSelector* selector = claim.spec().selector();
  return selector == nullptr ? cluster::Selector() : cluster::Selector(cluster.symbols(), selector);
}

// For a free volume of the claim's class.
bool Suits(const VolumeCache& cache, const Volume& volume, const Claim& claim, const cluster::Selector& selector) {
  if (!IsLargeEnoughAndAlike(volume, claim) || !selector.Matches(volume.labels)) return false;
  if (!HasAccessModes(volume, claim)) return false;
  return cache.PromisedTo(volume.name()).empty() && cache.ClaimsNaming(volume.name()).empty();
}

const Volume* ReservedFor(const VolumeCache& cache, const Claim& claim) {
  if (const Promised* promise = cache.FindPromise(claim.key); promise != nullptr && !promise->volume.empty()) {
    return cache.FindVolume(promise->volume);
  }
  for (const Volume* volume : cache.VolumesNaming(claim.key)) {
    if (RefersTo(*volume, claim) && IsLargeEnoughAndAlike(*volume, claim)) return volume;
  }
  return nullptr;
}

NodeSet NodesAllowedBy(cluster::Cluster& cluster, const fb::StorageClass& storage_class) {
  if (Each(storage_class.allowed_topologies()).size() == 0) return cluster.nodes().all();
  NodeSet nodes;
  for (const fb::TopologyTerm* term : *storage_class.allowed_topologies()) nodes |= NodesMatching(cluster, *term);
  return nodes;
}

NodeSet NodesWithCapacity(cluster::Cluster& cluster, const fb::StorageClass& storage_class, const Claim& claim) {
  const StoredObject* driver = cluster.catalog().Find("CSIDriver", "", View(storage_class.provisioner()));
  if (driver == nullptr || !driver->body<fb::CsiDriver>().storage_capacity()) return cluster.nodes().all();
  NodeSet nodes;
  cluster.catalog().ForEach("CSIStorageCapacity/", [&](const StoredObject& object) {
    const auto& capacity = object.body<fb::CsiStorageCapacity>();
    const int64_t largest = capacity.maximum_volume_size().value_or(capacity.capacity().value_or(-1));
    if (View(capacity.storage_class_name()) == claim.class_name() && largest >= claim.spec().storage()) {
      nodes |= NodesMatching(cluster, capacity.node_topology());
    }
  });
  return nodes;
}

// Those that have handed the plugin's disks to its CSI driver.
NodeSet MigratedNodes(cluster::Cluster& cluster, const schema::InTreePlugin& plugin) {
  NodeSet nodes;
  cluster.catalog().ForEach("CSINode/", [&](const StoredObject& csi_node) {
    const cluster::NodeInfo* node = cluster.nodes().Find(csi_node.name());
    const auto migrated = FindLabel(csi_node.metadata().annotations(), "storage.alpha.kubernetes.io/migrated-plugins");
    if (node == nullptr || !migrated) return;
    for (const absl::string_view name : absl::StrSplit(ToAbsl(*migrated), ',')) {
      if (ToStd(name) == plugin.name) nodes.Insert(node->slot);
    }
  });
  return nodes;
}

}  // namespace

bool IsControlledBy(const Claim& claim, const cluster::Pod& pod) {
  const auto& owners = Each(claim.object.metadata().owner_references());
  return std::any_of(owners.begin(), owners.end(), [&](const fb::OwnerReference* owner) {
    return owner->controller() && View(owner->uid()) == pod.uid;
  });
}

bool Satisfies(const Volume& volume, const Claim& claim) {
  return IsLargeEnoughAndAlike(volume, claim) && HasAccessModes(volume, claim) &&
         View(volume.spec().storage_class_name()) == claim.class_name();
}

bool WaitsForFirstConsumer(const fb::StorageClass* storage_class) {
  return OrEmpty(storage_class).volume_binding_mode() == fb::VolumeBindingMode::WaitForFirstConsumer;
}

bool CanProvision(const fb::StorageClass* storage_class) {
  const std::string_view provisioner = View(OrEmpty(storage_class).provisioner());
  return !provisioner.empty() && provisioner != "kubernetes.io/no-provisioner";
}

const Volume* MatchAnywhere(cluster::Cluster& cluster, const VolumeCache& cache, const Claim& claim,
                            bool only_reserved) {
  if (const Volume* reserved = ReservedFor(cache, claim); reserved != nullptr && RefersTo(*reserved, claim)) {
    // Kubernetes' controller looks only among the volumes that have the claim's access modes.
    if (HasAccessModes(*reserved, claim)) return reserved;
  }
  if (only_reserved) return nullptr;
  const cluster::Selector selector = SelectorOf(cluster, claim);
  const VolumeSet& free = cache.Free(claim.class_name()).all;
  const auto found = std::find_if(free.lower_bound(claim.spec().storage()), free.end(),
                                  [&](const Volume* volume) { return Suits(cache, *volume, claim, selector); });
  return found == free.end() ? nullptr : *found;
}

PodVolumes::PodVolumes(cluster::Cluster& cluster, const VolumeCache& cache, const cluster::Pod& pod)
    : cluster_(cluster),
      cache_(cache),
      hostname_key_(cluster.symbols().Intern(cluster::kHostnameLabel)),
      reachable_(cluster.nodes().all()) {
  bool immediate = false;
  for (const fb::Volume* volume : Each(pod.shape->spec().volumes())) {
    rejection_ = Classify(pod, *volume, immediate);
    if (!rejection_.empty()) return;
  }
  if (immediate) {
    rejection_ = "pod has unbound immediate PersistentVolumeClaims";
    return;
  }
  std::ranges::stable_sort(unbound_, {}, [](const Unbound& unbound) { return unbound.claim->spec().storage(); });
  for (Unbound& unbound : unbound_) Prepare(unbound);
}

std::string PodVolumes::Classify(const cluster::Pod& pod, const fb::Volume& volume, bool& immediate) {
  const std::string name = ClaimNameOf(pod, volume);
  if (name.empty()) return {};
  has_claims_ = true;
  const bool ephemeral = volume.ephemeral() != nullptr;
  const Claim* claim = cache_.FindClaim(Cat(pod.namespace_name(), "/", name));
  const auto quoted = [&] { return Cat("persistentvolumeclaim \"", name, "\""); };
  if (claim == nullptr) {
    return ephemeral ? "waiting for ephemeral volume controller to create the " + quoted() : quoted() + " not found";
  }
  if (claim->object.body<fb::PersistentVolumeClaim>().phase() == fb::ClaimPhase::Lost) {
    return Cat(quoted(), " bound to non-existent persistentvolume \"", claim->volume_name(), "\"");
  }
  if (claim->object.metadata().deletion_timestamp()) return quoted() + " is being deleted";
  if (ephemeral && !IsControlledBy(*claim, pod)) {
    return Cat("PVC ", claim->key, " was not created for pod ", pod.key, " (pod is not owner)");
  }

  if (claim->is_bound()) {
    if (const Volume* bound = cache_.FindVolume(claim->volume_name())) {
      KeepNodesReaching(*bound);
    } else {
      missing_volume_ = true;
    }
  } else if (!claim->volume_name().empty() || !WaitsForFirstConsumer(cache_.ClassOf(*claim))) {
    immediate = true;
  } else if (std::ranges::count(unbound_, claim, &Unbound::claim) == 0) {
    unbound_.push_back({claim});
  }
  return {};
}

// A node that has handed an in-tree plugin's disks to its CSI driver is matched by that driver's labels.
void PodVolumes::KeepNodesReaching(const Volume& bound) {
  NodeSet nodes = NodesMatching(cluster_, bound.spec().node_affinity());
  const fb::CloudDisk* disk = bound.spec().cloud_disk();
  const schema::InTreePlugin* plugin = schema::PluginOf(disk);
  if (plugin != nullptr && (disk->node_affinity() != nullptr || disk->fault() != nullptr)) {
    NodeSet migrated = MigratedNodes(cluster_, *plugin);
    nodes = nodes - migrated;
    if (disk->fault() == nullptr) {
      migrated &= NodesMatching(cluster_, disk->node_affinity());
      nodes |= migrated;
    } else if (!missing_volume_) {
      migrated &= reachable_;
      untranslatable_ |= migrated;
      if (translation_fault_.empty()) translation_fault_ = View(disk->fault());
    }
  }
  reachable_ &= nodes;
}

void PodVolumes::Prepare(Unbound& unbound) {
  const Claim& claim = *unbound.claim;
  if (const fb::StorageClass* storage_class = cache_.ClassOf(claim); CanProvision(storage_class)) {
    unbound.provisionable = NodesAllowedBy(cluster_, *storage_class);
    unbound.with_capacity = NodesWithCapacity(cluster_, *storage_class, claim);
  }
  unbound.selected_node = FindLabel(claim.object.metadata().annotations(), kSelectedNodeAnnotation).value_or("");
  if (const Promised* promise = cache_.FindPromise(claim.key); promise != nullptr && promise->volume.empty()) {
    unbound.selected_node = promise->node.text();
  }
  if (const Volume* reserved = ReservedFor(cache_, claim)) {
    unbound.reserved = {reserved, NodesMatching(cluster_, reserved->spec().node_affinity())};
    return;
  }

  unbound.selector = SelectorOf(cluster_, claim);
  unbound.free = &cache_.Free(claim.class_name());
  for (const auto& [reach, volumes] : unbound.free->by_reach) {
    // Keep as many candidates as the pod has unbound claims, so that one is left even if its other claims take the
    // rest.
    size_t wanted = unbound_.size();
    for (auto at = volumes.lower_bound(claim.spec().storage()); at != volumes.end() && wanted > 0; ++at) {
      if (!Suits(cache_, **at, claim, unbound.selector)) continue;
      unbound.roaming.push_back({*at, NodesMatching(cluster_, (*at)->spec().node_affinity())});
      --wanted;
    }
  }
  std::ranges::sort(unbound.roaming, SmallestFirst(), &Candidate::volume);
}

const Volume* PodVolumes::Match(const Unbound& unbound, const cluster::NodeInfo& node, const VolumeSet& taken) const {
  if (unbound.reserved) return unbound.reserved->nodes.contains(node.slot) ? unbound.reserved->volume : nullptr;

  const auto roaming = std::ranges::find_if(unbound.roaming, [&](const Candidate& candidate) {
    return candidate.nodes.contains(node.slot) && !taken.contains(candidate.volume);
  });
  const Volume* best = roaming == unbound.roaming.end() ? nullptr : roaming->volume;

  const Symbol* hostname = node.labels.Find(hostname_key_);
  const auto local = hostname == nullptr ? unbound.free->by_hostname.end() : unbound.free->by_hostname.find(*hostname);
  if (local == unbound.free->by_hostname.end()) return best;
  for (const Volume* volume : local->second) {
    if (best != nullptr && SmallestFirst()(best, volume)) break;
    if (!taken.contains(volume) && Suits(cache_, *volume, *unbound.claim, unbound.selector)) return volume;
  }
  return best;
}

PodVolumes::Fit PodVolumes::Check(const cluster::NodeInfo& node, cluster::Reservation* promises) const {
  Fit fit{.affinity_conflict = !reachable_.contains(node.slot), .missing_volume = missing_volume_};
  for (const Unbound& unbound : unbound_) {
    fit.no_volume |= !unbound.selected_node.empty() && unbound.selected_node != node.name.text();
  }
  VolumeSet taken;
  for (const Unbound& unbound : unbound_) {
    if (fit.no_volume || fit.no_storage) break;
    const Volume* volume = unbound.selected_node.empty() ? Match(unbound, node, taken) : nullptr;
    if (volume == nullptr) {
      // A claim that was promised a volume elsewhere must not be given a second one here.
      const bool promised = unbound.reserved && !cache_.PromisedTo(unbound.reserved->volume->name()).empty();
      fit.no_volume = promised || !unbound.provisionable.contains(node.slot);
      fit.no_storage = !fit.no_volume && !unbound.with_capacity.contains(node.slot);
    } else if (unbound_.size() > 1) {
      taken.insert(volume);
    }
    if (promises != nullptr) {
      promises->push_back({fb::PromiseKind::Volume, std::string(unbound.claim->name()),
                           volume == nullptr ? "" : std::string(volume->name())});
    }
  }
  return fit;
}

}  // namespace berth::volumes
