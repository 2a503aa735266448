// The volume binder: which volume each of a pod's claims would get, on each node.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/volumes/volume_cache.h"

namespace berth::volumes {

using cluster::NodeSet;

inline constexpr std::string_view kSelectedNodeAnnotation = "volume.kubernetes.io/selected-node";

bool IsControlledBy(const Claim& claim, const cluster::Pod& pod);
// Whether an unclaimed volume will do for a claim that names it. The claim's selector does not count then.
bool Satisfies(const Volume& volume, const Claim& claim);
bool WaitsForFirstConsumer(const fb::StorageClass* storage_class);
bool CanProvision(const fb::StorageClass* storage_class);

// The volume that a claim would get if nodes did not matter, or null. With `only_reserved`, it must name the claim.
const Volume* MatchAnywhere(cluster::Cluster& cluster, const VolumeCache& cache, const Claim& claim,
                            bool only_reserved);

// One pod's claims. Valid until a volume, claim or node changes.
class PodVolumes {
 public:
  struct Fit {
    bool ok() const { return !(affinity_conflict || no_volume || no_storage || missing_volume); }

    bool affinity_conflict = false;
    bool no_volume = false;
    bool no_storage = false;
    bool missing_volume = false;
  };

  PodVolumes(cluster::Cluster& cluster, const VolumeCache& cache, const cluster::Pod& pod);

  // Why the pod can go nowhere, in kube-scheduler's words; or empty.
  const std::string& rejection() const { return rejection_; }
  bool has_claims() const { return has_claims_; }
  bool has_unbound_claims() const { return !unbound_.empty(); }
  // Where the volumes that it already has can be reached.
  const NodeSet& reachable() const { return reachable_; }
  // Where one of those would have to go to a CSI driver, and cannot; and why. Trying such a node is an error.
  const NodeSet& untranslatable() const { return untranslatable_; }
  std::string_view translation_fault() const { return translation_fault_; }

  // Adds to `promises`, if it is given, one for each of the unbound claims.
  Fit Check(const cluster::NodeInfo& node, cluster::Reservation* promises = nullptr) const;

 private:
  struct Candidate {
    const Volume* volume;
    NodeSet nodes;
  };
  struct Unbound {
    const Claim* claim;
    cluster::Selector selector;
    // Set if a volume is already being made for a node.
    std::string_view selected_node;
    // Set if a volume names it or is promised to it, in which case no other will do.
    std::optional<Candidate> reserved;
    const FreeVolumes* free;
    // For each set of nodes that volumes can be reached from, its smallest volumes; smallest first.
    std::vector<Candidate> roaming;
    NodeSet provisionable;
    NodeSet with_capacity;
  };

  std::string Classify(const cluster::Pod& pod, const fb::Volume& volume, bool& immediate);
  void KeepNodesReaching(const Volume& bound);
  void Prepare(Unbound& unbound);
  const Volume* Match(const Unbound& unbound, const cluster::NodeInfo& node, const VolumeSet& taken) const;

  cluster::Cluster& cluster_;
  const VolumeCache& cache_;
  Symbol hostname_key_;
  std::string rejection_;
  bool has_claims_ = false;
  bool missing_volume_ = false;
  NodeSet reachable_;
  NodeSet untranslatable_;
  std::string_view translation_fault_;
  // Smallest request first.
  std::vector<Unbound> unbound_;
};

}  // namespace berth::volumes
