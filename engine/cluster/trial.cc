#include "engine/cluster/trial.h"

#include <exception>

namespace berth::cluster {

void Trial::Note(Step::Kind kind, const Pod& pod, const NodeInfo& node) {
  if (steps_.empty()) exceptions_ = std::uncaught_exceptions();
  steps_.push_back({kind, &pod, &node, node.stamp});
  ++cluster_.trial_steps_;
}

void Trial::Move(const Pod& pod, const NodeInfo& node, bool add) {
  add ? cluster_.Place(pod, node) : cluster_.Unplace(pod);
  if (frees_devices_ && node.name == pod.assigned_node()) cluster_.Lift(pod, !add);
  if (observer_ != nullptr) observer_->PodMoved(pod, node, add);
}

void Trial::Place(const Pod& pod, const NodeInfo& node, Reservation reservation) {
  Note(Step::kPlaced, pod, node);
  Move(pod, node, true);
  if (reservation.empty()) return;
  Note(Step::kReserved, pod, node);
  cluster_.Hold(pod, node.name, reservations_.emplace_back(std::move(reservation)));
}

void Trial::Unplace(const Pod& pod) {
  Note(Step::kUnplaced, pod, *pod.node);
  Move(pod, *pod.node, false);
}

void Trial::LiftReservation(const Pod& pod) {
  Note(Step::kReservationLifted, pod, *pod.nominated);
  cluster_.ReleaseForNominee(pod);
}

void Trial::LiftNomination(const Pod& pod) {
  if (cluster_.reserving_nominees().contains(&pod)) LiftReservation(pod);
  Note(Step::kNominationLifted, pod, *pod.nominated);
  cluster_.SetNominated(pod, nullptr);
}

void Trial::LiftReservations(const Pod* pod, int32_t priority) {
  const Cluster::PodsByArrival& nominees = cluster_.reserving_nominees();
  for (const Pod* nominee : std::vector<const Pod*>(nominees.begin(), nominees.end())) {
    if (nominee == pod || DefendedPriority(*nominee) < priority) LiftReservation(*nominee);
  }
}

void Trial::RollBackTo(size_t mark) {
  for (; steps_.size() > mark; steps_.pop_back(), --cluster_.trial_steps_) {
    const Step& step = steps_.back();
    switch (step.kind) {
      case Step::kPlaced:
      case Step::kUnplaced:
        Move(*step.pod, *step.node, step.kind == Step::kUnplaced);
        break;
      case Step::kReserved:
        cluster_.Release(*step.pod, reservations_.back());
        reservations_.pop_back();
        break;
      case Step::kNominationLifted:
        cluster_.SetNominated(*step.pod, step.node);
        break;
      case Step::kReservationLifted:
        cluster_.HoldForNominee(*step.pod, *step.node);
        break;
    }
    Cluster::Edit(*step.node).stamp = step.stamp;
  }
}

// When memory has run out, during a move or during its undoing, the cluster is half changed. It is left `in_trial`,
// which fails the call under way, and the scheduler is not used again.
void Trial::End() noexcept {
  if (std::uncaught_exceptions() > exceptions_) return;
  try {
    RollBackTo(0);
  } catch (const std::exception&) {
    return;
  }
}

}  // namespace berth::cluster
