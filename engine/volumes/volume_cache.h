// Volumes and claims, what assumed pods have been promised of them, and an index of the volumes that are free.
#pragma once

#include <absl/container/btree_set.h>
#include <absl/container/node_hash_map.h>

#include <set>
#include <string>

#include "engine/cluster/cluster.h"

namespace berth::volumes {

using cluster::Symbol;

struct Volume {
  const fb::PersistentVolume& spec() const { return object.body<fb::PersistentVolume>(); }
  std::string_view name() const { return object.name(); }
  // The "namespace/name" in its claimRef, or empty.
  std::string ClaimKey() const;

  StoredObject object;
  cluster::Labels labels;
  int64_t capacity = 0;
  // Set if its node affinity is nothing but a list of hostnames.
  std::vector<Symbol> hostnames;
  // Otherwise, equal for volumes that reach the same nodes.
  std::string reach;
};

struct Claim {
  const fb::ClaimSpec& spec() const { return OrEmpty(object.body<fb::PersistentVolumeClaim>().spec()); }
  std::string_view name() const { return object.name(); }
  std::string_view volume_name() const { return View(spec().volume_name()); }
  std::string_view class_name() const { return View(spec().storage_class_name()); }
  // Whether it has its volume for good.
  bool is_bound() const;

  // "namespace/name".
  std::string key;
  StoredObject object;
};

// What the assumed or nominated pods that mount an unbound claim were promised: a volume, or else one made for their
// node.
struct Promised {
  std::string volume;
  Symbol node;
  int holders = 0;
};

struct SmallestFirst {
  using is_transparent = void;
  bool operator()(const Volume* a, const Volume* b) const {
    return a->capacity != b->capacity ? a->capacity < b->capacity : a->name() < b->name();
  }
  bool operator()(const Volume* a, int64_t capacity) const { return a->capacity < capacity; }
  bool operator()(int64_t capacity, const Volume* b) const { return capacity < b->capacity; }
};
using VolumeSet = absl::btree_set<const Volume*, SmallestFirst>;

// The available, unclaimed volumes of one class.
struct FreeVolumes {
  VolumeSet all;
  // Each available volume is in exactly one of the next two indexes.
  absl::flat_hash_map<Symbol, VolumeSet> by_hostname;
  std::map<std::string, VolumeSet> by_reach;
};

class VolumeCache final : public cluster::Ledger {
 public:
  explicit VolumeCache(cluster::Cluster& cluster) : cluster_(cluster) {}

  std::string_view claim_kind() const override { return "PersistentVolumeClaim"; }
  cluster::Events event() const override { return cluster::kVolumesChanged; }
  void ForEachClaimHelped(std::string_view target, absl::FunctionRef<void(std::string_view)> visit) const override;
  bool TellsApart(const cluster::Shape& shape) const override { return shape.has_volumes(); }
  bool Clash(const cluster::Pod& pod, const cluster::Promise& promise, const cluster::Pod& nominee,
             const cluster::Promise& held) const override;

  const Volume* FindVolume(std::string_view name) const;
  const Claim* FindClaim(std::string_view key) const;
  const Promised* FindPromise(std::string_view claim_key) const;
  // The claim that it is promised to, or empty.
  std::string_view PromisedTo(std::string_view volume) const;
  // The volumes whose claimRef has this namespace and name.
  const VolumeSet& VolumesNaming(std::string_view claim_key) const;
  // The claims that have this volumeName.
  std::vector<const Claim*> ClaimsNaming(std::string_view volume) const;
  const FreeVolumes& Free(std::string_view class_name) const;
  // Null if there is none.
  const fb::StorageClass* ClassOf(const Claim& claim) const;

  // The volumes that VolumeAttachments put on the node, each with its attacher.
  void ForEachAttachment(std::string_view node, absl::FunctionRef<void(std::string_view, const Volume&)> visit) const;

  // The keys of the claims that are not bound.
  const std::set<std::string>& unbound_claims() const { return unbound_; }

  const absl::node_hash_map<std::string, Volume>& volumes() const { return volumes_; }
  const absl::node_hash_map<std::string, Claim>& claims() const { return claims_; }

 private:
  friend class state::State;

  // A null object removes it.
  void SetVolume(std::string_view name, std::optional<StoredObject> object);
  void SetClaim(std::string_view key, std::optional<StoredObject> object);

  void Hold(const cluster::Pod& pod, const cluster::Promise& promise, const Symbol& node) override;
  void Release(const cluster::Pod& pod, const cluster::Promise& promise) override;
  cluster::Events ObjectChanged(const StoredObject& object, bool removed) override;

  void Index(const Volume& volume, bool add);

  cluster::Cluster& cluster_;
  absl::node_hash_map<std::string, Volume> volumes_;
  absl::node_hash_map<std::string, Claim> claims_;
  absl::node_hash_map<std::string, Promised> promises_;
  absl::node_hash_map<std::string, std::string> promised_to_;
  absl::node_hash_map<std::string, VolumeSet> by_claim_ref_;
  absl::node_hash_map<std::string, FreeVolumes> free_;
  std::set<std::pair<std::string, std::string>> claims_by_volume_name_;
  std::set<std::string> unbound_;
  // VolumeAttachments: the node of each by its name, and each by its node and name.
  std::map<std::string, std::string> attachment_nodes_;
  std::map<std::pair<std::string, std::string>, const StoredObject*> attachments_;
};

// Whether the volume's claimRef is this very claim, and not an earlier one of its name.
bool RefersTo(const Volume& volume, const Claim& claim);

}  // namespace berth::volumes
