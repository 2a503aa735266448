#include "engine/gang/search.h"

#include <list>
#include <unordered_map>

namespace berth::gang {
namespace {

using framework::Attempt;

// How many other beginnings are tried for a gang whose first member decides where the rest can go.
constexpr int kMaxRestarts = 16;

bool AskTheSame(const cluster::Requests& a, const cluster::Requests& b) {
  return std::ranges::equal(
      a.taken, b.taken, [](const auto& x, const auto& y) { return x.resource == y.resource && x.amount == y.amount; });
}

bool FollowsOthers(const cluster::Cluster& cluster, const cluster::Shape& shape) {
  return std::ranges::any_of(shape.affinity, [&](const cluster::AffinityTerm& term) {
    return term.kind == cluster::AffinityTerm::Kind::kRequired &&
           !cluster.catalog().Selects(term.pods, shape.namespace_name, shape.labels);
  });
}

}  // namespace

double RoomLeft(const NodeInfo& node, const cluster::Requests& requests) {
  double left = 1;
  for (size_t i = 0; i < requests.real_count; ++i) {
    const NodeInfo::Resource& resource = node.resource(requests.taken[i].resource);
    if (resource.allocatable == 0) continue;
    const cluster::Wide free = resource.allocatable - resource.requested - requests.taken[i].amount;
    left = std::min(left, static_cast<double>(free) / static_cast<double>(resource.allocatable));
  }
  return left;
}

Search::Search(framework::Framework& framework, const Gang& gang, Seating& seating, std::optional<NodeSet> domain,
               int& budget)
    : framework_(framework), gang_(gang), seating_(seating), domain_(std::move(domain)), budget_(budget) {
  for (const Member& member : gang.waiting()) {
    if (const NodeInfo* node = framework.NodeAvoidedBy(*member.pod)) avoided_.Insert(node->slot);
    avoided_ |= framework.failing_nodes(*member.pod->shape);
  }
  Rank();
}

bool Search::AreAlike(const Member& a, const Member& b) const {
  return a.pod->shape == b.pod->shape && framework_.cluster.AreInterchangeable(*a.pod->shape);
}

void Search::Rank() {
  // Hardest first: the members with the fewest feasible nodes, then the largest. Those that need another pod beside
  // them go last.
  using Ease = std::tuple<bool, size_t, double>;
  std::unordered_map<const cluster::Shape*, Ease> ease;
  std::optional<NodeSet> first_nodes;
  const Member& first = gang_.waiting().front();
  const bool one_shape = std::ranges::all_of(gang_.waiting(), [&](const Member& m) { return AreAlike(m, first); });
  for (const Member& member : gang_.waiting()) {
    order_.push_back(&member);
    const cluster::Shape& shape = *member.pod->shape;
    if (ease.contains(&shape)) continue;
    Attempt attempt(framework_, *member.pod);
    if (domain_) attempt.ConfineTo(*domain_);
    blind_ &= attempt.filters_are_node_local();
    const NodeSet nodes = one_shape ? NodeSet() : attempt.Feasible();
    const double room = nodes.empty() ? 0 : RoomLeft(framework_.cluster.nodes().at(*nodes.begin()), shape.requests);
    ease[&shape] = {FollowsOthers(framework_.cluster, shape), nodes.size(), room};
    if (!first_nodes) first_nodes = nodes;
    uniform_ &= AskTheSame(shape.requests, first.pod->shape->requests) && (one_shape || shape.host_ports.empty()) &&
                (nodes - *first_nodes).empty() && (*first_nodes - nodes).empty();
  }
  uniform_ &= blind_ && gang_.needs().size() == 1;
  if (one_shape) return;
  std::ranges::stable_sort(order_, {}, [&](const Member* member) { return ease[member->pod->shape.get()]; });
}

bool Search::TrySeat(const Member& member, const NodeSet& excluded, Choice choice) {
  Attempt attempt(framework_, *member.pod);
  if (domain_) attempt.ConfineTo(*domain_);
  NodeSet nodes = attempt.Feasible() - excluded;
  const NodeInfo* node = seating_.NominationOf(member);
  if (node == nullptr || !nodes.contains(node->slot)) {
    if (nodes.Intersects(avoided_) && !(nodes - avoided_).empty()) nodes -= avoided_;
    node = choice == Choice::kBestScore ? attempt.Best(nodes) : nullptr;
    double least_room = 2;
    for (const cluster::Slot slot : choice == Choice::kTightest ? nodes : NodeSet()) {
      const NodeInfo& candidate = framework_.cluster.nodes().at(slot);
      if (const double room = RoomLeft(candidate, member.pod->shape->requests); room < least_room) {
        least_room = room;
        node = &candidate;
      }
    }
  }
  if (error_.empty()) error_ = attempt.error();
  if (node == nullptr) return false;
  seating_.Place(member, *node, attempt.ReservationOn(*node));
  return true;
}

bool Search::Greedy(const NodeSet& excluded_first, bool diagnose) {
  const Member* stuck = nullptr;
  const Member* last_failed = nullptr;
  for (const Member* member : order_) {
    if (seating_.Satisfied() || !error_.empty()) break;
    const bool helps = seating_.Helps(*member);
    const bool hopeless = last_failed != nullptr && AreAlike(*last_failed, *member);
    if (helps && !hopeless &&
        TrySeat(*member, seating_.seats().empty() ? excluded_first : NodeSet(), Choice::kBestScore)) {
      last_failed = nullptr;
      continue;
    }
    seating_.Skip(*member);
    if (!helps) continue;
    // Each kind of member that failed may be helped by something else.
    if (diagnose && !hopeless) {
      Attempt attempt(framework_, *member->pod);
      shortfall_.wake_on |= attempt.Diagnose().tally.wake_on();
    }
    last_failed = member;
    if (stuck == nullptr) stuck = member;
  }
  if (seating_.Satisfied() && error_.empty()) return true;
  if (diagnose) Diagnose(stuck != nullptr ? *stuck : *order_.back());
  return false;
}

void Search::Diagnose(const Member& stuck) {
  const auto [need, fit] = seating_.Shortfall();
  if (need == nullptr) return;
  shortfall_.fit = fit;
  shortfall_.message =
      Cat(gang_.Title(), " needs ", need->minimum, need->label, ", ", fit, " fit: ", need->minimum - fit, " short");
  if (stuck.pod->node != nullptr) return;

  Attempt attempt(framework_, *stuck.pod);
  if (domain_) attempt.ConfineTo(*domain_);
  const framework::Diagnosis diagnosis = attempt.Diagnose();
  // No node rejects this member: it was skipped because its subgroup could not reach its own minimum.
  if (diagnosis.tally.counts().empty() && framework_.cluster.nodes().size() > 0) return;
  const cluster::Requests& requests = stuck.pod->shape->requests;
  int most_nodes = 0;
  std::string_view scarcest;
  for (size_t i = 0; i < requests.real_count; ++i) {
    int nodes = 0;
    for (const auto& [status, count] : diagnosis.tally.counts()) {
      if ((status.reasons & framework::Status::Bit(framework::Reason::kInsufficient, i)) != 0) nodes += count;
    }
    if (nodes > most_nodes) scarcest = requests.taken[i].resource.text();
    most_nodes = std::max(most_nodes, nodes);
  }
  shortfall_.message += Cat(scarcest.empty() ? "" : " of ", scarcest, ". ", attempt.FitMessage(diagnosis));
}

// Whether some node is closed to the member only for want of other pods.
bool Search::MayFitLater(const Member& member, const NodeSet& excluded) {
  using framework::Reason, framework::Status;
  Attempt attempt(framework_, *member.pod);
  if (attempt.filters_are_node_local()) return false;
  cluster::NodeTable& nodes = framework_.cluster.nodes();
  for (const cluster::Slot slot : domain_.value_or(nodes.all()) - excluded) {
    const Status status = attempt.StatusOf(nodes.at(slot));
    if ((status.reasons & (Status::Bit(Reason::kPodAffinity) | Status::Bit(Reason::kSpreadSkew))) != 0) return true;
    if (status.plugin != nullptr && (status.plugin->traits().wake_on & cluster::kAnyPodPlaced) != 0) return true;
  }
  return false;
}

// Each step seats some member on some node. If that leads nowhere, the node is ruled out for all members of that kind,
// until an earlier step is undone. So members may come in any order, and no arrangement is tried twice.
class Search::Backtracking {
 public:
  explicit Backtracking(Search& search) : search_(search), seating_(search.seating_) {
    std::unordered_map<const cluster::Shape*, Kind*> by_shape;
    for (const Member* member : search.order_) {
      Kind*& kind = by_shape[member->pod->shape.get()];
      if (kind == nullptr || !search.AreAlike(*kind->members.front(), *member)) kind = &kinds_.emplace_back();
      kind->members.push_back(member);
    }
  }

  // False at a dead end.
  bool Advance() {
    for (auto kind = kinds_.begin(); kind != kinds_.end() && seating_.Reachable(); ++kind) {
      if (kind->decided == kind->members.size()) continue;
      --search_.budget_;
      const Member& member = *kind->members[kind->decided];
      // A member that no minimum needs is tried all the same, since another's affinity may need it.
      const bool useful = seating_.Helps(member) || (!search_.blind_ && !member.commits_to);
      Step step{Step::kSeated, &*kind, kind->decided, seating_.depth()};
      if (useful && search_.TrySeat(member, kind->ruled_out, Choice::kTightest)) {
        step.slot = member.pod->node->slot;
        trail_.push_back(step);
        ++kind->decided;
        return true;
      }
      if (useful && search_.MayFitLater(member, kind->ruled_out)) continue;
      step.what = Step::kGaveUp;
      trail_.push_back(step);
      while (kind->decided < kind->members.size()) seating_.Skip(*kind->members[kind->decided++]);
      // The last-conflict heuristic: the kind that made the minimum unreachable is tried first from now on. If a large
      // member fails after ten small ones are seated, it is then tried after each of those is undone, and the search
      // does not go through every arrangement of the small ones first.
      if (!seating_.Reachable()) kinds_.splice(kinds_.begin(), kinds_, kind);
    }
    return false;
  }

  // Undoes the last seating. False if there is none.
  bool Retreat() {
    for (; !trail_.empty(); trail_.pop_back()) {
      Step& step = trail_.back();
      seating_.UndoTo(step.depth);
      step.kind->decided = step.decided;
      if (step.what == Step::kRuledOut) step.kind->ruled_out.Erase(step.slot);
      if (step.what != Step::kSeated) continue;
      step.what = Step::kRuledOut;
      step.kind->ruled_out.Insert(step.slot);
      return true;
    }
    return false;
  }

 private:
  // Members that are alike. The first `decided` have been seated or skipped.
  struct Kind {
    std::vector<const Member*> members;
    size_t decided = 0;
    NodeSet ruled_out;
  };
  struct Step {
    enum { kSeated, kRuledOut, kGaveUp } what;
    Kind* kind;
    // The kind's and the seating's counts before this step, to restore when it is undone.
    size_t decided;
    size_t depth;
    cluster::Slot slot = cluster::kNoSlot;
  };

  Search& search_;
  Seating& seating_;
  std::list<Kind> kinds_;
  std::vector<Step> trail_;
};

bool Search::Backtrack() {
  Backtracking backtracking(*this);
  // Add enough budget for one full pass over the members, however much earlier searches have used.
  budget_ = std::max(budget_, 0) + static_cast<int>(order_.size());
  while (budget_ > 0 && error_.empty() && !seating_.Satisfied()) {
    if (!backtracking.Advance() && !backtracking.Retreat()) break;
  }
  if (seating_.Satisfied() && error_.empty()) return true;
  seating_.UndoTo(0);
  return false;
}

bool Search::SeatMinimum() {
  NodeSet used;
  for (int pass = 0; pass <= (blind_ ? 0 : kMaxRestarts); ++pass) {
    if (Greedy(used, pass == 0)) return true;
    const bool began = !seating_.seats().empty();
    for (const Seat& seat : seating_.seats()) used.Insert(seat.node->slot);
    seating_.UndoTo(0);
    if (!began) break;
  }
  if (uniform_ || !error_.empty()) return false;

  // Where some members may be left out, seating the easiest first is likelier to reach the minimum. So half of the
  // budget is kept for a second search in the opposite order.
  const Need& whole = gang_.needs().front();
  const bool has_spares = std::ssize(order_) > whole.minimum - whole.placed;
  const int kept = has_spares ? budget_ / 2 : 0;
  budget_ -= kept;
  const bool found = Backtrack();
  const bool exhausted = budget_ > 0 && blind_;
  budget_ += kept;
  if (found || exhausted || (!has_spares && blind_)) return found;
  std::ranges::reverse(order_);
  const bool found_reversed = Backtrack();
  std::ranges::reverse(order_);
  return found_reversed;
}

bool Search::SeatMinimumByPreempting(preemption::Preemptor& preemptor, const preemption::Budgets& budgets,
                                     std::vector<const Pod*>& victims) {
  if (PreemptInOrder(preemptor, budgets, victims)) return true;
  // Seat the members of lowest priority first: they can evict the fewest pods, so they need the free room most.
  const auto priority = [](const Member* member) { return member->pod->priority(); };
  if (std::ranges::is_sorted(order_, {}, priority)) return false;
  std::ranges::stable_sort(order_, {}, priority);
  return PreemptInOrder(preemptor, budgets, victims);
}

bool Search::PreemptInOrder(preemption::Preemptor& preemptor, preemption::Budgets budgets,
                            std::vector<const Pod*>& victims) {
  for (const Member* member : order_) {
    if (seating_.Satisfied() || !seating_.Reachable() || !error_.empty()) break;
    if (!seating_.Helps(*member)) {
      seating_.Skip(*member);
      continue;
    }
    if (TrySeat(*member, {}, Choice::kTightest)) continue;
    Attempt attempt(framework_, *member->pod);
    if (domain_) attempt.ConfineTo(*domain_);
    preemption::Outcome outcome;
    if (attempt.profile().preempts) outcome = preemptor.Find(attempt, attempt.Diagnose(), budgets);
    shortfall_.wake_on |= outcome.wake_on;
    if (error_.empty()) error_ = attempt.error();
    if (!outcome.chosen) {
      seating_.Skip(*member);
      continue;
    }
    for (const Pod* victim : outcome.chosen->victims) {
      budgets.Spend(*victim);
      victims.push_back(victim);
    }
    seating_.Place(*member, *outcome.chosen->node,
                   attempt.ReservationOn(*outcome.chosen->node, outcome.chosen->victims), outcome.chosen->victims);
  }
  if (seating_.Satisfied() && error_.empty()) return true;
  seating_.UndoTo(0);
  victims.clear();
  return false;
}

std::vector<const Member*> Search::Unseated() const {
  std::vector<const Member*> members;
  std::ranges::copy_if(order_, std::back_inserter(members), [](const Member* m) { return m->pod->node == nullptr; });
  return members;
}

void Search::SeatSpares() {
  const Member* last_failed = nullptr;
  for (const Member* member : Unseated()) {
    if (!seating_.MayJoin(*member) || (last_failed != nullptr && AreAlike(*last_failed, *member))) continue;
    last_failed = TrySeat(*member, {}, Choice::kBestScore) ? nullptr : member;
  }
}

void Search::SeatWhatHelps() {
  for (const Member* member : Unseated()) {
    if (seating_.Helps(*member)) TrySeat(*member, {}, Choice::kTightest);
  }
}

}  // namespace berth::gang
