// Looks for nodes for at least a gang's minimum, within one set of nodes.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "engine/gang/seating.h"
#include "engine/preemption/preemptor.h"

namespace berth::gang {

// Why the best greedy pass fell short.
struct Shortfall {
  int fit = -1;
  std::string message;
  cluster::Events wake_on = 0;
};

class Search {
 public:
  // `budget` is how many more seatings backtracking may try, which the searches of one gang share.
  Search(framework::Framework& framework, const Gang& gang, Seating& seating, std::optional<NodeSet> domain,
         int& budget);

  // On success the seating holds the minimum, and otherwise nothing.
  bool SeatMinimum();
  bool SeatMinimumByPreempting(preemption::Preemptor& preemptor, const preemption::Budgets& budgets,
                               std::vector<const Pod*>& victims);
  // Seats whichever other members fit.
  void SeatSpares();
  // Seats those that fit and bring the minimum nearer, and leaves the rest undecided.
  void SeatWhatHelps();

  const Shortfall& shortfall() const { return shortfall_; }
  // A plugin failed.
  const std::string& error() const { return error_; }

 private:
  enum class Choice { kBestScore, kTightest };
  class Backtracking;

  bool AreAlike(const Member& a, const Member& b) const;
  void Rank();
  bool TrySeat(const Member& member, const NodeSet& excluded, Choice choice);
  bool Greedy(const NodeSet& excluded_first, bool diagnose);
  bool MayFitLater(const Member& member, const NodeSet& excluded);
  bool Backtrack();
  bool PreemptInOrder(preemption::Preemptor& preemptor, preemption::Budgets budgets, std::vector<const Pod*>& victims);
  void Diagnose(const Member& stuck);
  std::vector<const Member*> Unseated() const;

  framework::Framework& framework_;
  const Gang& gang_;
  Seating& seating_;
  std::optional<NodeSet> domain_;
  int& budget_;
  // Nodes that have lately refused a member. Any member takes another if there is one.
  NodeSet avoided_;
  // Hardest first.
  std::vector<const Member*> order_;
  // All members ask for the same and are blind to each other, so a greedy pass is as good as any search.
  bool uniform_ = true;
  // Seating a member changes no verdict on any other node: there is no affinity or spread between them.
  bool blind_ = true;
  Shortfall shortfall_;
  std::string error_;
};

// The share of the node's scarcest requested resource that would be left with the pod on it.
double RoomLeft(const NodeInfo& node, const cluster::Requests& requests);

}  // namespace berth::gang
