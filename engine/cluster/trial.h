// A transaction on the snapshot: the one way to try something out. It is always rolled back; what is to last is then
// written as records.
#pragma once

#include <absl/container/inlined_vector.h>

#include "engine/cluster/cluster.h"

namespace berth::cluster {

class TrialObserver {
 public:
  virtual void PodMoved(const Pod& pod, const NodeInfo& node, bool added) = 0;

 protected:
  ~TrialObserver() = default;
};

// Trials nest. No record may be written while one has a move that is not undone.
class Trial {
 public:
  explicit Trial(Cluster& cluster, TrialObserver* observer = nullptr) : cluster_(cluster), observer_(observer) {}
  Trial(const Trial&) = delete;
  Trial& operator=(const Trial&) = delete;
  ~Trial() {
    if (!steps_.empty()) End();
  }

  // Before the first move. Otherwise a pod that is taken off its node gives up its devices too.
  void KeepDevices() { frees_devices_ = false; }

  void Place(const Pod& pod, const NodeInfo& node, Reservation reservation = {});
  void Unplace(const Pod& pod);
  // With what the nomination has reserved.
  void LiftNomination(const Pod& pod);
  // Frees what is reserved by the nomination of `pod`, and by those that a pod of this priority may override.
  void LiftReservations(const Pod* pod, int32_t priority);

  size_t mark() const { return steps_.size(); }
  void RollBackTo(size_t mark);

 private:
  struct Step {
    enum Kind { kPlaced, kUnplaced, kReserved, kNominationLifted, kReservationLifted } kind;
    const Pod* pod;
    const NodeInfo* node;
    uint64_t stamp;
  };

  void Note(Step::Kind kind, const Pod& pod, const NodeInfo& node);
  void Move(const Pod& pod, const NodeInfo& node, bool add);
  void LiftReservation(const Pod& pod);
  void End() noexcept;

  Cluster& cluster_;
  TrialObserver* observer_;
  bool frees_devices_ = true;
  absl::InlinedVector<Step, 8> steps_;
  // One for each kReserved step.
  std::vector<Reservation> reservations_;
  // std::uncaught_exceptions() at the first move. If it is higher at the end, the trial is being unwound.
  int exceptions_ = 0;
};

}  // namespace berth::cluster
