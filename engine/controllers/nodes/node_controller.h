// Kubernetes' node lifecycle controller: it taints nodes for their conditions and their silence, and fences them.
#pragma once

#include <set>

#include "engine/controllers/nodes/heartbeats.h"
#include "engine/controllers/nodes/taint_eviction.h"

namespace berth::controllers {

class NodeController final : public Controller {
 public:
  // A visitor gets none of the host's heartbeats, and so makes nothing of their absence.
  NodeController(Wiring& wiring, bool visiting) : Controller(wiring), visiting_(visiting), eviction_(wiring) {}

  void Prepare(const Changes& changes) override;
  void Reconcile(const Changes& changes) override;
  schema::Json StatusOf(const StoredObject& object) const override;

  // After recovery: gives every watched node a whole grace period.
  void BeginWatching();
  // Returns whether the node had no grace period running.
  absl::StatusOr<bool> Heartbeat(std::string_view name);
  // Writes which nodes have begun to send heartbeats. That goes with some other commit, so that they cause none.
  void SaveWatchList();
  // When the first grace period ends, on the hold clock.
  std::optional<int64_t> FirstSilence() const;
  // Marks the nodes whose grace periods have ended. False if there are none.
  bool NoteSilence();

  absl::StatusOr<FenceResult> Fence(std::string_view name);
  TaintEviction& eviction() { return eviction_; }

 private:
  std::vector<std::string> NodesIn(const Changes& changes) const;
  bool IsWatched(std::string_view name) const;
  // Begins a grace period, if the node should have one and has none.
  void ExpectHeartbeat(std::string_view name);
  void StopWatching(std::string_view name);
  void UpdateTroubles(const cluster::NodeInfo& node);
  void DecideWhoEvicts();
  void Dismiss(const Pod& pod, FenceResult& result);
  void HeedOutOfService(const cluster::NodeInfo& node);

  const bool visiting_;
  bool watching_ = false;
  TaintEviction eviction_;
  // The watched nodes that are not silent.
  Heartbeats heartbeats_;
  // Watched, and not yet in the store as such.
  std::set<std::string, std::less<>> unsaved_;
};

}  // namespace berth::controllers
