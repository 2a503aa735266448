// The one way in which objects go. One that is asked to go is terminating until nothing needs it and the host has done
// its part.
#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>

#include "engine/lifecycle/lifecycle.h"

namespace berth::intake {

using cluster::Pod;

inline constexpr std::string_view kWhatToDoWithLostPods =
    "once the old node certainly runs nothing, fence it or delete its pods";

// As Kubernetes' finalizers, for all objects of one kind. Whoever adds one calls Journal::Revisit for a terminating
// object when it may no longer be needed.
struct Finalizer {
  std::function<bool(const StoredObject&)> is_needed;
  // Lets go of what refers to the object, just before it goes.
  std::function<void(const StoredObject&)> before_removal;
};

class Deletion final : public lifecycle::PodObserver {
 public:
  // What it means for a pod that may be running.
  enum class Manner { kItIsGone, kEvictIt };
  // Hears of an object that has gone, and applies the manifest that takes its place, unless that is empty.
  using Succeed = std::function<void(const ObjectRef& gone, std::string_view manifest)>;

  Deletion(state::Journal& journal, lifecycle::Lifecycle& lifecycle, Succeed succeed);

  void AddFinalizer(std::string kind, Finalizer finalizer) {
    finalizers_.emplace(std::move(kind), std::move(finalizer));
  }

  // `ref` is canonical. Returns whether the object is gone, or never was there.
  bool Request(const ObjectRef& ref, Manner manner);
  // Has `manifest` applied once the object, which is terminating, has gone.
  void SetSuccessor(const ObjectRef& ref, std::string_view manifest);
  // It is to stay after all. Applying it then takes away its deletionTimestamp.
  void Withdraw(std::string_view manifest_key) { journal_.SetNote(state::kDeleting.KeyOf(manifest_key), std::nullopt); }
  // At once, whatever needs it. Not for pods.
  void Remove(const ObjectRef& ref);
  bool IsUnderWay(const ObjectRef& ref) const;

  // Removes the terminating objects among these changes that nothing needs any more.
  void Review(const state::Changes& changes);
  // About the pods that nodes have left behind since the last call.
  std::vector<std::string> TakeWarnings();

 private:
  void AfterRemoval(const Pod& pod) override;
  void EvictionRefused(const Pod& pod, fb::EvictReason reason) override;

  bool IsNeeded(const StoredObject& object) const;
  void ReleaseNode(const cluster::NodeInfo& node);
  void Conclude(const ObjectRef& gone);

  const state::State& state_;
  state::Journal& journal_;
  lifecycle::Lifecycle& lifecycle_;
  Succeed succeed_;
  std::map<std::string, Finalizer, std::less<>> finalizers_;
  std::set<std::string> removed_nodes_;
};

}  // namespace berth::intake
