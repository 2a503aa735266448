// Which pods an applicant may evict, and the cheapest of them that are enough.
#pragma once

#include <absl/functional/function_ref.h>

#include "engine/cluster/trial.h"
#include "engine/controllers/queues/applicant.h"
#include "engine/preemption/budgets.h"

namespace berth::queues {

enum class Grounds {
  // Other queues have more than their shares.
  kReclaim,
  // Its own queue has pods of lower priority.
  kPriority,
};

struct Victims {
  // Lower is better.
  auto cost() const { return std::tuple(broken_budgets, refused, pods.size(), undercut, top_priority); }
  // No choice of one pod or more could be much better.
  bool ideal() const { return broken_budgets == 0 && !refused && pods.size() <= 1 && undercut == 0; }

  std::vector<const Pod*> pods;
  int broken_budgets = 0;
  // One is on a node where the host has just refused an eviction.
  bool refused = false;
  // How many of them leave their queue below its share.
  int undercut = 0;
  int32_t top_priority = INT32_MIN;
};

// It works on the cluster and the accounts as trials and `supposition` leave them. The applicant's need is not in
// those.
class VictimChooser {
 public:
  VictimChooser(const State& state, const Applicant& applicant, Grounds grounds, Supposition& supposition);

  // The queues that may have victims, the furthest above its share first.
  std::vector<QueueId> Sources() const;
  bool MayEvict(const Pod& pod) const;
  // The cheapest of the candidates whose going makes it `enough`. It leaves `trial` as it was.
  std::optional<Victims> Choose(cluster::Trial& trial, std::vector<const Pod*> candidates,
                                absl::FunctionRef<bool()> enough);
  // Takes them off their nodes and out of their queues, and out of their budgets for later choices.
  void Evict(cluster::Trial& trial, const Victims& victims);
  void ResetBudgets();

 private:
  // Pods that go or stay together, with their nodes.
  using Unit = std::vector<std::pair<const Pod*, const NodeInfo*>>;

  // With what is reserved below it, since that cannot be lent either. Without the room that is being collected, which
  // no eviction would give back.
  cluster::Wide Used(QueueId queue, size_t resource) const;
  bool BreaksGuarantee(const Unit& unit) const;
  bool IsEvictable(const Pod& pod, const shares::Charge& charge) const;
  bool IsBorrowed(const Pod& pod, const shares::Charge& charge) const;
  // The placed members that would have to go with the pod. Empty if it can go alone.
  std::vector<const Pod*> RestOfGang(const Pod& pod) const;
  void Move(cluster::Trial& trial, const Unit& unit, bool back);
  void Take(cluster::Trial& trial, const Pod& pod, std::vector<Unit>& units);
  std::optional<Victims> TakeInOrder(cluster::Trial& trial, std::span<const Pod* const> order,
                                     absl::FunctionRef<bool()> enough);
  Victims Appraise(const std::vector<Unit>& units) const;

  const State& state_;
  const Applicant& applicant_;
  const shares::Tree& tree_;
  shares::Accounts& accounts_;
  const Grounds grounds_;
  Supposition& supposition_;
  preemption::Budgets budgets_;
  const NodeInfo* const refusing_;
  std::vector<const Pod*> collectors_;
};

}  // namespace berth::queues
