// The rules that keep queues from evicting each other for ever:
// - the claimant ends within its share of all that it asks for, or within its nominal amounts;
// - a victim's queue is above the same measure when the victim is taken;
// - both hold for every queue on the way up to where the two branches meet.
// So a claimant cannot be a victim until it borrows, and a victim's successor has no claim to the room that it lost.
#include "engine/controllers/queues/victims.h"

#include "engine/lifecycle/decision.h"
#include "engine/preemption/preemptor.h"

namespace berth::queues {
namespace {

// Whether it holds for the queue and for those above it, up to and with `top`.
template <typename Test>
bool HoldsUpTo(const shares::Tree& tree, QueueId queue, QueueId top, Test test) {
  for (; test(queue); queue = tree[queue].parent) {
    if (queue == top) return true;
  }
  return false;
}

}  // namespace

VictimChooser::VictimChooser(const State& state, const Applicant& applicant, Grounds grounds, Supposition& supposition)
    : state_(state),
      applicant_(applicant),
      tree_(applicant.site.tree()),
      accounts_(applicant.site.accounts()),
      grounds_(grounds),
      supposition_(supposition),
      budgets_(lifecycle::BudgetsForPreemption(state)),
      refusing_(state.framework().NodeAvoidedBy(*applicant.pods.front())) {
  for (const Pod* pod : accounts_.promised()) {
    if (pod->nominated != nullptr && pod->share != applicant.queue &&
        (pod->nomination_cause == fb::NominationCause::Overtaken ||
         pod->nomination_cause == fb::NominationCause::Starvation)) {
      collectors_.push_back(pod);
    }
  }
}

cluster::Wide VictimChooser::Used(QueueId queue, size_t resource) const {
  cluster::Wide used = accounts_.lasting().held(queue, resource);
  for (const Pod* pod : collectors_)
    used -= tree_.IsWithin(pod->share, queue) ? accounts_.Find(*pod)->amounts[resource] : 0;
  return used;
}

bool VictimChooser::BreaksGuarantee(const Unit& unit) const {
  const QueueId queue = unit.front().first->share;
  if (grounds_ != Grounds::kReclaim || tree_[queue].kind != fb::QueueKind::Volcano) return false;
  for (size_t r = 0; r < applicant_.need.size(); ++r) {
    cluster::Wide left = Used(queue, r);
    if (applicant_.need[r] == 0 || left < tree_[queue].reserved[r]) continue;
    for (const auto& [pod, node] : unit) left -= accounts_.Find(*pod)->amounts[r];
    if (left < tree_[queue].reserved[r]) return true;
  }
  return false;
}

void VictimChooser::ResetBudgets() { budgets_ = lifecycle::BudgetsForPreemption(state_); }

std::vector<QueueId> VictimChooser::Sources() const {
  if (grounds_ == Grounds::kPriority) return {applicant_.queue};
  std::vector<std::pair<double, QueueId>> borrowers;
  for (QueueId queue = shares::kStrays + 1; queue < tree_.size(); ++queue) {
    if (queue == applicant_.queue || !tree_[queue].reclaimable || accounts_.placed(queue).empty()) continue;
    std::optional<double> fullest;
    for (size_t r = 0; r < applicant_.need.size(); ++r) {
      if (applicant_.need[r] == 0) continue;
      const cluster::Wide used = accounts_.lasting().used(queue, r);
      const int64_t share = accounts_.shares().Of(queue, r);
      const bool guaranteed = !HoldsUpTo(tree_, tree_[queue].parent, shares::kSite,
                                         [&](QueueId above) { return !tree_[above].guarantees[r]; });
      if (used <= share && !(guaranteed && used > tree_[queue].nominal[r])) continue;
      fullest = std::max(fullest.value_or(0), static_cast<double>(used) / std::max(static_cast<double>(share), 1e-3));
    }
    if (fullest) borrowers.emplace_back(-*fullest, queue);
  }
  std::ranges::sort(borrowers);
  std::vector<QueueId> sources;
  sources.reserve(borrowers.size());
  for (const auto& [fullness, queue] : borrowers) sources.push_back(queue);
  return sources;
}

// Whatever its queue uses.
bool VictimChooser::IsEvictable(const Pod& pod, const shares::Charge& charge) const {
  const Pod& first = *applicant_.pods.front();
  const shares::Queue& queue = tree_[charge.queue];
  if (charge.standing != shares::Charge::kPlaced || charge.queue == shares::kSite || pod.node == nullptr ||
      (pod.group != nullptr && pod.group == first.group) || pod.priority() >= preemption::kCriticalPriority ||
      pod.shape->IsOwnedBy("DaemonSet") || cluster::IsCutOff(pod) || IsFixed(state_, queue, pod)) {
    return false;
  }
  const bool own = grounds_ == Grounds::kPriority;
  const int64_t runtime_ms = own ? queue.preempt_min_runtime_ms : queue.reclaim_min_runtime_ms;
  if (runtime_ms > 0 && RipeAt(charge, runtime_ms) > state_.header().wall_ms) return false;
  const bool lower = DefendedPriority(pod) < applicant_.priority;
  if (!own) return queue.reclaimable && (lower || tree_[applicant_.queue].reclaims == fb::ReclaimFrom::Any);
  // A rollout takes down by itself as many pods as it may.
  const fb::OwnerReference* owner = first.shape->record().owner();
  return lower && charge.queue == applicant_.queue &&
         (owner == nullptr || View(owner->uid()) != View(OrEmpty(pod.shape->record().owner()).uid()));
}

bool VictimChooser::IsBorrowed(const Pod& pod, const shares::Charge& charge) const {
  const auto [ours, theirs] = tree_.Branches(applicant_.queue, charge.queue);
  if (ours == theirs) return false;
  const Amounts& need = applicant_.need;
  const std::vector<bool>& guarantees = tree_[tree_[ours].parent].guarantees;

  bool above_nominal = false;
  bool above_share = false;
  // What a queue is guaranteed is not taken for the sake of a resource that nobody is.
  bool holds_guaranteed = false;
  bool borrows_guaranteed = false;
  for (size_t r = 0; r < need.size(); ++r) {
    if (charge.amounts[r] == 0) continue;
    const bool over = HoldsUpTo(tree_, charge.queue, theirs,
                                [&](QueueId queue) { return Used(queue, r) > accounts_.shares().Of(queue, r); });
    holds_guaranteed |= guarantees[r];
    borrows_guaranteed |= guarantees[r] && over;
    above_share |= need[r] > 0 && over;
    above_nominal |= need[r] > 0 && guarantees[r] && HoldsUpTo(tree_, charge.queue, theirs, [&](QueueId queue) {
                       return Used(queue, r) > tree_[queue].nominal[r];
                     });
  }
  if (above_nominal &&
      HoldsUpTo(tree_, applicant_.queue, ours, [&](QueueId queue) { return accounts_.IsWithinNominal(queue, need); })) {
    return true;
  }
  return above_share && (borrows_guaranteed || !holds_guaranteed) &&
         HoldsUpTo(tree_, applicant_.queue, ours,
                   [&](QueueId queue) { return accounts_.IsWithinShare(queue, need); }) &&
         state_.timers().Find(kSpared, pod.key) == nullptr;
}

bool VictimChooser::MayEvict(const Pod& pod) const {
  const shares::Charge* charge = accounts_.Find(pod);
  return charge != nullptr && IsEvictable(pod, *charge) && (grounds_ == Grounds::kPriority || IsBorrowed(pod, *charge));
}

std::vector<const Pod*> VictimChooser::RestOfGang(const Pod& pod) const {
  const auto rules = pod.group != nullptr ? RulesOf(state_.catalog(), pod) : std::nullopt;
  if (!rules) return {};
  std::vector<const Pod*> rest;
  for (const Pod* member : pod.group->members) {
    if (member != &pod && member->node != nullptr && !member->terminating()) rest.push_back(member);
  }
  const bool plain = !rules->pod_group->disrupt_together() && Each(rules->pod_group->role_minimums()).size() == 0 &&
                     pod.group->in_subgroups == 0;
  if (plain && std::ssize(rest) >= rules->min_member) rest.clear();
  return rest;
}

void VictimChooser::Move(cluster::Trial& trial, const Unit& unit, bool back) {
  for (const auto& [pod, node] : unit) {
    back ? trial.Place(*pod, *node) : trial.Unplace(*pod);
    const shares::Charge& charge = *accounts_.Find(*pod);
    supposition_.Add(charge.queue, charge.amounts, back ? 1 : -1);
  }
}

void VictimChooser::Take(cluster::Trial& trial, const Pod& pod, std::vector<Unit>& units) {
  if (!MayEvict(pod)) return;
  Unit unit = {{&pod, pod.node}};
  for (const Pod* member : RestOfGang(pod)) {
    const shares::Charge* charge = accounts_.Find(*member);
    if (charge == nullptr || charge->queue != pod.share || !IsEvictable(*member, *charge)) return;
    unit.emplace_back(member, member->node);
  }
  if (BreaksGuarantee(unit)) return;
  Move(trial, unit, false);
  // Spare members that were taken before cannot come back without the rest.
  const bool whole = unit.size() > 1;
  for (Unit& earlier : units) {
    if (!whole || earlier.empty() || earlier.front().first->group != pod.group) continue;
    unit.insert(unit.end(), earlier.begin(), earlier.end());
    earlier.clear();
  }
  units.push_back(std::move(unit));
}

std::optional<Victims> VictimChooser::TakeInOrder(cluster::Trial& trial, std::span<const Pod* const> order,
                                                  absl::FunctionRef<bool()> enough) {
  const auto mark = [&] { return std::pair(trial.mark(), supposition_.mark()); };
  const auto roll_back = [&](std::pair<size_t, size_t> to) {
    trial.RollBackTo(to.first);
    supposition_.RollBackTo(to.second);
  };
  const auto start = mark();
  std::vector<Unit> units;
  bool done = false;
  for (size_t i = 0; i < order.size() && !done; ++i) {
    const size_t before = units.size();
    Take(trial, *order[i], units);
    done = units.size() > before && enough();
  }
  // The last was needed. Each of the others comes back if the rest are still enough.
  for (size_t i = done ? units.size() - 1 : 0; i-- > 0;) {
    const auto taken = mark();
    Move(trial, units[i], true);
    enough() ? units[i].clear() : roll_back(taken);
  }
  std::optional<Victims> victims = done ? std::optional(Appraise(units)) : std::nullopt;
  roll_back(start);
  if (victims) victims->broken_budgets = std::ranges::count(budgets_.Violations(victims->pods), true);
  return victims;
}

Victims VictimChooser::Appraise(const std::vector<Unit>& units) const {
  Victims victims;
  for (const Unit& unit : units) {
    for (const auto& [pod, node] : unit) {
      victims.pods.push_back(pod);
      victims.refused |= node == refusing_;
      victims.top_priority = std::max(victims.top_priority, pod->priority());
      bool keeps_share = grounds_ == Grounds::kPriority;
      for (size_t r = 0; r < applicant_.need.size() && !keeps_share; ++r) {
        keeps_share = applicant_.need[r] > 0 && accounts_.Find(*pod)->amounts[r] > 0 &&
                      accounts_.lasting().used(pod->share, r) >= accounts_.shares().Of(pod->share, r);
      }
      victims.undercut += keeps_share ? 0 : 1;
    }
  }
  return victims;
}

// Finding the fewest is a knapsack problem. This tries each pod alone, and then three orders.
std::optional<Victims> VictimChooser::Choose(cluster::Trial& trial, std::vector<const Pod*> candidates,
                                             absl::FunctionRef<bool()> enough) {
  std::ranges::sort(candidates, {}, [&](const Pod* pod) {
    return std::tuple(pod->priority(), -accounts_.Find(*pod)->start, -static_cast<int64_t>(pod->arrival));
  });
  std::optional<Victims> best;
  const auto consider = [&](std::span<const Pod* const> order) {
    std::optional<Victims> victims = TakeInOrder(trial, order, enough);
    if (victims && (!best || victims->cost() < best->cost())) best = std::move(victims);
  };
  for (size_t i = 0; i < candidates.size() && !(best && best->ideal()); ++i) consider({&candidates[i], 1});
  if (best && best->broken_budgets == 0 && best->pods.size() == 1) return best;

  struct Ranked {
    bool shielded;
    double size;
    const Pod* pod;
  };
  const std::vector<bool> protected_by_budget = budgets_.Violations(candidates);
  std::vector<Ranked> ranked;
  for (size_t i = 0; i < candidates.size(); ++i) {
    Ranked& entry = ranked.emplace_back(Ranked{protected_by_budget[i], 0, candidates[i]});
    const Amounts& amounts = accounts_.Find(*entry.pod)->amounts;
    for (size_t r = 0; r < amounts.size(); ++r) {
      if (applicant_.need[r] > 0)
        entry.size += static_cast<double>(amounts[r]) / static_cast<double>(applicant_.need[r]);
    }
  }
  // The least important first; the largest first; and the smallest first, which gets the most from a queue that is
  // only a little above its share.
  std::vector<const Pod*> last;
  for (const double by_size : {0.0, -1.0, 1.0}) {
    std::ranges::stable_sort(ranked, {}, [&](const Ranked& r) { return std::pair(r.shielded, by_size * r.size); });
    for (size_t i = 0; i < ranked.size(); ++i) candidates[i] = ranked[i].pod;
    if (candidates != std::exchange(last, candidates)) consider(candidates);
  }
  return best;
}

void VictimChooser::Evict(cluster::Trial& trial, const Victims& victims) {
  for (const Pod* pod : victims.pods) {
    budgets_.Spend(*pod);
    Move(trial, {{pod, pod->node}}, false);
  }
}

}  // namespace berth::queues
