// The ledger of devices: DeviceClasses and ResourceClaims, and which claim holds what of the inventory.
#pragma once

#include <absl/container/node_hash_map.h>

#include <map>
#include <set>
#include <string>
#include <vector>

#include "engine/devices/demand.h"

namespace berth::state {
class State;
}

namespace berth::devices {

inline constexpr std::string_view kResourceClaim = "ResourceClaim";
// Marks a claim that was made from a template, with the name of the pod's entry.
inline constexpr std::string_view kPodClaimAnnotation = "resource.kubernetes.io/pod-claim-name";
// Marks a claim that was made for a pod's extended resources.
inline constexpr std::string_view kExtendedClaimAnnotation = "resource.kubernetes.io/extended-resource-claim";

// The target of a promise of devices is an fb::DevicePromise.
inline const fb::DevicePromise& DevicesOf(const cluster::Promise& promise) {
  return *flatbuffers::GetRoot<fb::DevicePromise>(promise.target.data());
}
// Whether they give the same devices to the same requests.
bool AreSameDevices(const fb::DeviceAllocation& a, const fb::DeviceAllocation& b);

struct DeviceClass {
  const StoredObject* object = nullptr;
  Expressions selectors;
};

// A ResourceClaim, or a name that pods use for one that is not there.
struct Claim {
  struct Hold {
    const Pod* pod;
    const cluster::Promise* promise;
  };

  const fb::ResourceClaim& record() const {
    return object != nullptr ? object->body<fb::ResourceClaim>() : OrEmpty<fb::ResourceClaim>(nullptr);
  }
  std::string_view name() const { return SplitKey(key).second; }
  // The pod that it was made for, as its ownerReferences say; or null.
  const fb::OwnerReference* owner() const;

  // "namespace/name".
  std::string_view key;
  const StoredObject* object = nullptr;
  // It was made for the extended resources of its owner.
  bool extended = false;
  // The allocation that counts now: the stored one, or else one that is promised. A trial that takes all of the
  // claim's pods off their nodes sets it aside.
  const fb::DeviceAllocation* allocation = nullptr;
  // That is the stored one or an assumed pod's. Otherwise the devices may still be those of a preemptor's victims.
  bool settled = false;
  std::vector<Use> uses;
  // The pods whose spec.resourceClaims name it, in no useful order.
  std::vector<const Pod*> users;
  std::vector<Hold> holds;
  std::vector<const Pod*> lifted;
  mutable DemandPtr demand;
};

// On which nodes a list of claims can be allocated, as far as that has been worked out.
struct Verdicts {
  NodeSet known;
  NodeSet fits;
  NodeSet gave_up;
  uint64_t version = 0;
  uint64_t log_position = 0;
  // Keeps their ids in use, for the next pod that asks the same.
  std::vector<DemandPtr> demands;
};

class DeviceCache final : public cluster::Ledger {
 public:
  // Unless it `allocates`, pods with claims wait. Unless it `makes_claims`, no class serves an extended resource.
  DeviceCache(cluster::Cluster& cluster, bool allocates, bool makes_claims)
      : cluster_(cluster), allocates_(allocates), makes_claims_(allocates && makes_claims), inventory_(cluster) {}

  std::string_view claim_kind() const override { return kResourceClaim; }
  cluster::Events event() const override { return cluster::kDevicesChanged; }
  // Inventory::Gains says where to look instead.
  void ForEachClaimHelped(std::string_view, absl::FunctionRef<void(std::string_view)>) const override {}
  bool TellsApart(const cluster::Shape& shape) const override;
  bool Clash(const Pod& pod, const cluster::Promise& promise, const Pod& nominee,
             const cluster::Promise& held) const override;

  bool allocates() const { return allocates_; }
  bool makes_claims() const { return makes_claims_; }
  bool empty() const { return claims_.empty() && classes_.empty() && inventory_.empty(); }
  cluster::Cluster& cluster() const { return cluster_; }
  const Inventory& inventory() const { return inventory_; }

  const DeviceClass* FindClass(std::string_view name) const;
  // The class that serves an extended resource on the nodes that do not advertise it; or null.
  const DeviceClass* ClassServing(std::string_view resource) const;
  bool ServesAny(const cluster::Shape& shape) const;
  // How many of the site's devices pass the class's selectors, in use or not. It looks at each.
  int64_t CountOfClass(std::string_view name) const;

  const Claim* FindClaim(std::string_view key) const;
  const absl::node_hash_map<std::string, Claim>& claims() const { return claims_; }
  // Those that have admin access to some device, and so are not among its holders. In no useful order.
  const std::set<const Claim*>& admin_claims() const { return admin_claims_; }
  // Those of its spec.resourceClaims, and the one for its extended resources. Each is listed once.
  std::vector<const Claim*> ClaimsOf(const Pod& pod) const;
  // The reverse, oldest first.
  std::vector<const Pod*> PodsUsing(const Claim& claim) const;

  std::shared_ptr<const Expression> Intern(std::string_view expression) const {
    return expressions_.Intern(expression);
  }
  DemandPtr Intern(const fb::DeviceDemandT& demand) const;
  DemandPtr Intern(const fb::DeviceDemand* demand) const;
  const DemandPtr& DemandOf(const Claim& claim) const;

  bool has_taints() const { return !taint_rules_.empty() || inventory_.has_taints(); }
  // Visits those of its slice, and those of DeviceTaintRules. One whose effect is None has no effect, and is left out.
  void ForEachTaint(const Device& device, absl::FunctionRef<void(const fb::Taint&)> visit) const;

  // Those that are kept under `key`, less the nodes that have changed since. The cache may forget them while an
  // attempt still has them.
  std::shared_ptr<Verdicts> VerdictsFor(const std::vector<uint64_t>& key) const;
  void Refresh(Verdicts& verdicts) const;

 private:
  friend class state::State;

  void Hold(const Pod& pod, const cluster::Promise& promise, const Symbol& node) override;
  void Release(const Pod& pod, const cluster::Promise& promise) override;
  cluster::Events ObjectChanged(const StoredObject& object, bool removed) override;
  void PodLinked(const Pod& pod, bool linked) override;
  void PodLifted(const Pod& pod, bool lifted) override;

  Claim& ObtainClaim(std::string_view namespace_name, std::string_view name);
  void SetClass(const StoredObject& object, bool present);
  bool IsVacated(const Claim& claim) const;
  // Brings `allocation` and the inventory up to date. The claim goes if nothing refers to it.
  void Recount(Claim& claim);

  cluster::Cluster& cluster_;
  const bool allocates_;
  const bool makes_claims_;
  // Each member may hold references into those before it.
  mutable Interner<Expression> expressions_;
  mutable Interner<Demand> demands_;
  Inventory inventory_;
  std::map<std::string, DeviceClass, std::less<>> classes_;
  // By extendedResourceName.
  std::map<std::string, const DeviceClass*, std::less<>> serving_;
  std::map<std::string, const StoredObject*> taint_rules_;
  absl::node_hash_map<std::string, Claim> claims_;
  std::set<const Claim*> admin_claims_;
  int64_t extended_claims_ = 0;
  mutable std::map<std::vector<uint64_t>, std::shared_ptr<Verdicts>> verdicts_;
};

inline const DeviceCache& CacheOf(const cluster::Cluster& cluster) {
  return static_cast<const DeviceCache&>(cluster.ledger(fb::PromiseKind::Device));
}

}  // namespace berth::devices
