// Opens the moves that the planner finds, and sees each to its end.
#pragma once

#include "engine/controllers/controller.h"

namespace berth::rebalance {
struct PlannedMove;
}

namespace berth::controllers {

class MoveController final : public Controller {
 public:
  explicit MoveController(Wiring& wiring);

  void Reconcile(const Changes& changes) override;
  absl::StatusOr<RebalanceResult> Rebalance(const RebalanceOptions& options);

 private:
  struct OpenMove;

  std::vector<OpenMove> OpenMoves() const;
  void Store(const OpenMove& move);
  void Open(const rebalance::PlannedMove& planned);
  void HoldRoom(const Pod& pod, const cluster::NodeInfo& node, const OpenMove& move);
  void AdoptReplacement(OpenMove& move, const Changes& changes, std::set<std::string>& taken);
  void Review(OpenMove& move);
  // `failure` is empty for a move that has been made.
  void End(const OpenMove& move, std::string_view failure);
  void Release(std::string_view pod_key);
};

}  // namespace berth::controllers
