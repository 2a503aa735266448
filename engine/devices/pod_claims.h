// One pod's claims during an attempt: on which nodes they can be had, and what they would get there.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "engine/devices/allocator.h"
#include "engine/devices/extended.h"

namespace berth::devices {

// Why a pod with spec.resourceClaims is not to be tried yet; or empty.
std::string WhyClaimsAreNotReady(const DeviceCache& cache, const Pod& pod);

// It reads the live ledger, so it sees what a trial has changed.
class PodClaims {
 public:
  enum class Fit { kFits, kCannotAllocate, kGaveUp, kOutOfReach, kError };
  // May put the devices that the node reaches in another order. The first that will do are taken.
  using Order = absl::FunctionRef<void(std::vector<const Device*>&)>;

  PodClaims(const DeviceCache& cache, const Pod& pod);
  PodClaims(const PodClaims&) = delete;
  PodClaims& operator=(const PodClaims&) = delete;

  // Why no node can do; or empty. Nothing else may be called unless it is empty.
  const std::string& rejection() const { return rejection_; }
  // After kError.
  const std::string& error() const { return error_; }

  Fit Check(const NodeInfo& node);
  // Erases the nodes that Check rejects. False after an error.
  bool Filter(NodeSet& nodes);
  // The claims that would be newly allocated on that node. They last until a trial moves a pod.
  std::span<const Wish> WishesOn(const NodeInfo& node);
  // Adds a promise for each claim, on a node that fits.
  void Reserve(const NodeInfo& node, Order order, cluster::Reservation& reservation);

  // What is in the way on a node that does not fit: which selector, constraint or allocation.
  std::string Explain(const NodeInfo& node);
  // A claim that has kept the pod off a node, and whose allocation no other pod needs; or null.
  const Claim* FindIdleObstacle() const;
  // Whether a device that its nomination keeps is still allocated to a claim whose pods have gone.
  bool AwaitsDeallocation() const;

 private:
  struct Entry {
    // Null if it is yet to be made from its template.
    const Claim* claim;
    Wish wish;
    // As of the last Resolve; with the nodes that reach it.
    const fb::DeviceAllocation* allocation = nullptr;
    NodeSet nodes;
    bool has_excluded = false;
  };
  // The search for the nodes that advertise the same of the pod's extended resources.
  struct Plan {
    std::vector<Wish> wishes;
    std::optional<Allocator> allocator;
  };

  std::string FindRejection() const;
  // Sorts the claims into allocated and not, unless they are as they were.
  void Resolve();
  Plan& PlanFor(const NodeInfo& node);
  DemandPtr DemandFor(const std::vector<bool>& served) const;
  // For the claims that are not allocated. False after an error.
  bool Judge(const NodeInfo& node);
  // Whether some claim has only been promised devices that another still has.
  bool IsPromisedTooSoon() const;

  const DeviceCache& cache_;
  const Pod& pod_;
  std::vector<Entry> entries_;
  std::vector<ExtendedRequest> extended_;
  // The resource of each of those.
  std::vector<Symbol> resources_;
  // By which of `extended_` the node leaves to a class.
  std::map<std::vector<bool>, Plan> plans_;
  std::shared_ptr<Verdicts> verdicts_;
  int searches_given_up_ = 0;
  std::string rejection_;
  std::string error_;
};

}  // namespace berth::devices
