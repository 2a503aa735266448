#include "engine/controllers/queues/claim.h"

#include "engine/controllers/queues/victims.h"
#include "engine/framework/attempt.h"

namespace berth::queues {
namespace {

using cluster::NodeSet;

// As in kube-scheduler's preemption, this many nodes are compared once one has been found.
constexpr int kNodesCompared = 100;
// Victims for quota alone may be anywhere. The likeliest are tried before all are.
constexpr size_t kLikelyVictims = 64;

// Where a gang with a topology key may go. Any other has one domain, without bounds.
std::vector<std::optional<NodeSet>> DomainsOf(cluster::Cluster& cluster, const Applicant& applicant) {
  const Pod& first = *applicant.pods.front();
  const std::optional<NodeSet> allowed = gang::DomainOf(cluster, first);
  if (!allowed || !applicant.gang) return {allowed};
  const cluster::Topology& topology =
      cluster.nodes().topology(cluster.symbols().Intern(View(applicant.gang->rules()->pod_group->topology_key())));
  std::vector<std::optional<NodeSet>> domains;
  NodeSet seen;
  for (const cluster::Slot slot : *allowed) {
    if (seen.contains(slot)) continue;
    NodeSet nodes;
    topology.nodes(topology.DomainOf(slot)).AddTo(nodes);
    seen |= nodes;
    domains.emplace_back(std::move(nodes));
  }
  return domains;
}

class ClaimPlanner {
 public:
  // Without `evicts`, it only counts on the pods that are leaving.
  ClaimPlanner(const State& state, const Applicant& applicant, Grounds grounds, bool evicts, Supposition& supposition)
      : state_(state),
        cluster_(state.cluster()),
        applicant_(applicant),
        accounts_(applicant.site.accounts()),
        supposition_(supposition),
        chooser_(state, applicant, grounds, supposition),
        evicts_(evicts) {}

  std::optional<Claim> Plan(bool short_of_quota) {
    std::optional<Draft> best;
    for (const std::optional<NodeSet>& domain : DomainsOf(cluster_, applicant_)) {
      const size_t mark = supposition_.mark();
      std::optional<Draft> draft = DraftIn(domain);
      supposition_.RollBackTo(mark);
      chooser_.ResetBudgets();
      if (draft && (!best || draft->cost() < best->cost())) best = std::move(draft);
    }
    if (!best || (best->claim.victims.empty() && !best->awaits && !short_of_quota)) return std::nullopt;
    return std::move(best->claim);
  }

 private:
  struct Draft {
    std::tuple<int, size_t, bool> cost() const { return {broken_budgets, claim.victims.size(), awaits}; }

    Claim claim;
    int broken_budgets = 0;
    // It counts on the room of pods that are leaving.
    bool awaits = false;
  };
  struct Option {
    const NodeInfo* node;
    Victims victims;
  };

  const std::vector<QueueId>& sources() {
    if (!sources_) sources_ = evicts_ ? chooser_.Sources() : std::vector<QueueId>();
    return *sources_;
  }

  std::optional<Draft> DraftIn(const std::optional<NodeSet>& domain) {
    cluster::Trial trial(cluster_);
    std::vector<std::pair<const Pod*, const NodeInfo*>> pods;
    pods.reserve(applicant_.pods.size());
    for (const Pod* pod : applicant_.pods) pods.emplace_back(pod, pod->nominated);
    if (applicant_.gang) {
      for (const gang::Member& member : applicant_.gang->waiting()) {
        if (member.pod->nominated != nullptr) trial.LiftNomination(*member.pod);
      }
      trial.LiftReservations(nullptr, applicant_.priority);
      std::ranges::stable_sort(pods, std::greater(), [&](const auto& each) { return SizeOf(*each.first); });
    } else if (const Pod& pod = *applicant_.pods.front(); pod.nominated != nullptr) {
      trial.LiftNomination(pod);
    }

    Draft draft;
    for (const auto& [pod, nominated] : pods) {
      const std::optional<Option> option = FindOption(*pod, nominated, domain, draft.awaits);
      if (!option) return std::nullopt;
      if (draft.awaits) RemoveLeaving(trial, *option->node);
      Adopt(trial, option->victims, draft);
      cluster::Reservation reservation = framework::Attempt(state_.framework(), *pod).ReservationOn(*option->node);
      trial.Place(*pod, *option->node, reservation);
      draft.claim.seats.push_back({pod, option->node, std::move(reservation)});
    }
    while (const std::optional<shares::Shortage> shortage = LastingShortage()) {
      std::optional<Victims> victims = VictimsFor(trial, *shortage, kLikelyVictims);
      if (!victims || victims->broken_budgets > 0) victims = VictimsFor(trial, *shortage, SIZE_MAX);
      if (!victims) return std::nullopt;
      Adopt(trial, *victims, draft);
    }
    if (applicant_.gang && !applicant_.gang->MissingResources().empty()) return std::nullopt;
    return draft;
  }

  double SizeOf(const Pod& pod) const {
    double size = 0;
    const Amounts& amounts = accounts_.Find(pod)->amounts;
    for (size_t r = 0; r < amounts.size(); ++r) {
      if (amounts[r] > 0) size += static_cast<double>(amounts[r]) / static_cast<double>(applicant_.need[r]);
    }
    return size;
  }

  void Adopt(cluster::Trial& trial, const Victims& victims, Draft& draft) {
    chooser_.Evict(trial, victims);
    draft.claim.victims.insert(draft.claim.victims.end(), victims.pods.begin(), victims.pods.end());
    draft.broken_budgets += victims.broken_budgets;
  }

  static bool IsLeaving(const Pod& pod) { return pod.terminating() && !cluster::IsCutOff(pod); }

  static void RemoveLeaving(cluster::Trial& trial, const NodeInfo& node) {
    for (const Pod* pod : cluster::PodsOn(node)) {
      if (IsLeaving(*pod)) trial.Unplace(*pod);
    }
  }

  std::optional<Option> FindOption(const Pod& pod, const NodeInfo* nominated, const std::optional<NodeSet>& domain,
                                   bool& awaits) {
    framework::Attempt attempt(state_.framework(), pod);
    if (domain) attempt.ConfineTo(*domain);
    const bool may_stay = nominated != nullptr && nominated->exists();
    if (may_stay && attempt.StatusOf(*nominated).ok()) return Option{nominated};
    needed_ = attempt.profile().RoomNeeded(*pod.shape);
    std::optional<Option> kept = may_stay ? OptionOn(attempt, *nominated, false) : std::nullopt;
    // Room that is free now may be what was freed for another member of its gang.
    if (const NodeInfo* node = kept && applicant_.gang ? nullptr : attempt.FindNode()) return Option{node};
    if (!attempt.error().empty()) return std::nullopt;

    awaits = true;
    if (kept) return kept;
    NodeSet seen;
    const auto is_new = [&](const Pod& other) {
      const bool wanted = other.node != nullptr && other.node->exists() && !seen.contains(other.node->slot);
      if (wanted) seen.Insert(other.node->slot);
      return wanted;
    };
    for (const Pod* leaving : accounts_.leaving()) {
      if (!is_new(*leaving)) continue;
      if (std::optional<Option> option = OptionOn(attempt, *leaving->node, false)) return option;
    }

    seen.Clear();
    std::optional<Option> best;
    int compared = 0;
    for (const QueueId queue : sources()) {
      for (const auto& [place, other] : accounts_.placed(queue)) {
        if (other->node == nullptr || seen.contains(other->node->slot) || !chooser_.MayEvict(*other) || !is_new(*other))
          continue;
        std::optional<Option> option = OptionOn(attempt, *other->node, true);
        if (option && (!best || option->victims.cost() < best->victims.cost())) best = std::move(option);
        if (best && (best->victims.ideal() || ++compared >= kNodesCompared)) return best;
      }
    }
    return best;
  }

  // By resources alone, which spares most nodes a trial.
  bool CouldHaveRoom(const Pod& pod, const NodeInfo& node, const std::vector<const Pod*>& candidates) const {
    return std::ranges::all_of(needed_, [&](const cluster::Request& request) {
      const NodeInfo::Resource& resource = node.resource(request.resource);
      cluster::Wide room = resource.allocatable - resource.requested;
      for (const Pod* other : node.pods) room += IsLeaving(*other) ? other->shape->requests.Of(request.resource) : 0;
      for (const Pod* other : candidates) room += other->shape->requests.Of(request.resource);
      for (const Pod* other : node.nominated) {
        if (other->node == nullptr && DefendedPriority(*other) >= pod.priority())
          room -= other->shape->requests.Of(request.resource);
      }
      return room >= request.amount;
    });
  }

  std::optional<Option> OptionOn(framework::Attempt& attempt, const NodeInfo& node, bool with_victims) {
    std::vector<const Pod*> candidates;
    for (const Pod* other : node.pods) {
      if (with_victims && chooser_.MayEvict(*other)) candidates.push_back(other);
    }
    // A node that passes as it is was turned down by an extender.
    if (!CouldHaveRoom(attempt.pod(), node, candidates) || !LeavingMayHelp(attempt.StatusOf(node))) {
      return std::nullopt;
    }
    cluster::Trial trial(cluster_, &attempt);
    RemoveLeaving(trial, node);
    const auto fits = [&] { return attempt.Check(node).ok(); };
    if (fits()) return trial.mark() > 0 ? std::optional(Option{&node}) : std::nullopt;
    std::optional<Victims> victims = chooser_.Choose(trial, std::move(candidates), fits);
    return victims ? std::optional(Option{&node, *std::move(victims)}) : std::nullopt;
  }

  std::optional<shares::Shortage> LastingShortage() const {
    return accounts_.LastingShortageOf(applicant_.queue, applicant_.need);
  }

  std::optional<Victims> VictimsFor(cluster::Trial& trial, const shares::Shortage& shortage, size_t most) {
    std::vector<const Pod*> candidates;
    for (const QueueId queue : sources()) {
      if (!applicant_.site.tree().IsWithin(queue, shortage.queue)) continue;
      for (const auto& [place, pod] : accounts_.placed(queue)) {
        if (candidates.size() == most) break;
        if (accounts_.Find(*pod)->amounts[shortage.resource] > 0 && chooser_.MayEvict(*pod)) candidates.push_back(pod);
      }
    }
    return chooser_.Choose(trial, std::move(candidates), [&] {
      const std::optional<shares::Shortage> left = LastingShortage();
      return !left || left->queue != shortage.queue || left->resource != shortage.resource;
    });
  }

  const State& state_;
  cluster::Cluster& cluster_;
  const Applicant& applicant_;
  shares::Accounts& accounts_;
  Supposition& supposition_;
  VictimChooser chooser_;
  const bool evicts_;
  std::optional<std::vector<QueueId>> sources_;
  // By the pod that is being seated.
  cluster::RequestList needed_;
};

}  // namespace

std::optional<Claim> PlanClaim(const State& state, const Applicant& applicant, bool short_of_quota) {
  const shares::Queue& queue = applicant.site.tree()[applicant.queue];
  shares::Accounts& accounts = applicant.site.accounts();
  const cluster::Shape& shape = *applicant.pods.front()->shape;
  if (applicant.fixed_shortage || !state.framework().ProfileOf(shape)->MayPreempt(shape)) return std::nullopt;
  const bool owed = queue.reclaims != fb::ReclaimFrom::Nobody && applicant.IsOwed();
  const shares::Accounts::Placed& own = accounts.placed(applicant.queue);
  const bool outranks = queue.preempts && !own.empty() && own.begin()->second->priority() < applicant.priority;

  const cluster::Slot sample_start = state.framework().sample_start;
  Supposition supposition(accounts);
  supposition.Add(applicant.queue, applicant.promised, -1);
  std::optional<Claim> claim;
  // One that has evicted already keeps what it has won, even if it would not be owed that now.
  if (owed || applicant.IsNominated(fb::NominationCause::Reclaim))
    claim = ClaimPlanner(state, applicant, Grounds::kReclaim, owed, supposition).Plan(short_of_quota);
  if (!claim && outranks)
    claim = ClaimPlanner(state, applicant, Grounds::kPriority, true, supposition).Plan(short_of_quota);
  state.framework().sample_start = sample_start;
  return claim;
}

std::optional<Claim> PlanClaimFromCollector(const State& state, const Applicant& applicant) {
  shares::Accounts& accounts = applicant.site.accounts();
  std::vector<const Pod*> collectors;
  bool borrows = false;
  for (const Pod* pod : accounts.promised()) {
    if (pod->nomination_cause != fb::NominationCause::Overtaken || pod->share == applicant.queue) continue;
    collectors.push_back(pod);
    for (size_t r = 0; r < applicant.need.size(); ++r) {
      borrows |= applicant.need[r] > 0 && applicant.site.tree()[applicant.queue].nominal[r] > 0 &&
                 accounts.lasting().used(pod->share, r) > applicant.site.tree()[pod->share].nominal[r];
    }
  }
  if (!borrows || !accounts.IsWithinNominal(applicant.queue, applicant.need)) return std::nullopt;
  cluster::Trial trial(state.cluster());
  Supposition supposition(accounts);
  for (const Pod* pod : collectors) {
    trial.LiftNomination(*pod);
    supposition.Add(pod->share, accounts.Find(*pod)->amounts, -1);
  }
  std::optional<Claim> claim = PlanClaim(state, applicant, true);
  if (claim) claim->displaced = std::move(collectors);
  return claim;
}

}  // namespace berth::queues
