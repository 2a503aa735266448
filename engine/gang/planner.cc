#include "engine/gang/planner.h"

namespace berth::gang {
namespace {

// Tries at seating a member, beyond the first pass, before a gang is given up.
constexpr int kBacktrackBudget = 4000;

using Domains = std::vector<std::optional<NodeSet>>;

// Where the gang may go: the domain that it is nominated in, then the one with the least room. A gang without a
// topology key has one, without bounds.
Domains DomainsFor(cluster::Cluster& cluster, const Gang& gang) {
  const Pod& first = *gang.waiting().front().pod;
  const std::optional<NodeSet> allowed = DomainOf(cluster, first);
  if (!allowed) return {std::nullopt};
  const cluster::Topology& topology =
      cluster.nodes().topology(cluster.symbols().Intern(View(gang.rules()->pod_group->topology_key())));

  std::vector<std::tuple<bool, double, std::string_view, NodeSet>> ranked;
  for (cluster::Topology::Domain domain = 1; domain < topology.domain_limit(); ++domain) {
    if (!topology.nodes(domain).Intersects(*allowed)) continue;
    NodeSet nodes;
    topology.nodes(domain).AddTo(nodes);
    // How many members like the first would fit, by resources alone.
    double room = 0;
    for (const cluster::Slot slot : nodes) {
      double members = 1e18;
      for (size_t i = 0; i < first.shape->requests.real_count; ++i) {
        const cluster::Request& request = first.shape->requests.taken[i];
        const NodeInfo::Resource& resource = cluster.nodes().at(slot).resource(request.resource);
        const cluster::Wide whole_members = (resource.allocatable - resource.requested) / request.amount;
        members = std::min(members, static_cast<double>(whole_members));
      }
      room += std::max(members, 0.0);
    }
    const bool nominated = std::ranges::any_of(gang.waiting(), [&](const Member& member) {
      return member.pod->nominated != nullptr && nodes.contains(member.pod->nominated->slot);
    });
    ranked.emplace_back(!nominated, room, topology.value(domain).text(), std::move(nodes));
  }
  std::ranges::sort(ranked, {}, [](const auto& r) { return std::tie(get<0>(r), get<1>(r), get<2>(r)); });
  Domains domains;
  for (auto& entry : ranked) domains.emplace_back(std::move(get<3>(entry)));
  if (domains.empty()) domains.emplace_back(NodeSet());
  return domains;
}

bool AnyOutranks(const cluster::Cluster& cluster, const Gang& gang) {
  const auto& placed = cluster.placed_by_priority();
  return !placed.empty() && std::ranges::any_of(gang.waiting(), [&](const Member& member) {
    return member.pod->priority() > placed.begin()->first;
  });
}

// A service runs until someone stops it, so waiting for its room could keep all the rest idle for ever.
bool WillLeave(const Pod& pod, const Pod& waiting) {
  const std::string_view kind = View(OrEmpty(pod.shape->record().owner()).kind());
  if (kind == "DaemonSet") return false;
  return pod.terminating() || pod.priority() < waiting.priority() ||
         (kind != "Deployment" && kind != "ReplicaSet" && kind != "StatefulSet" && kind != "ReplicationController");
}

}  // namespace

Plan PlanGang(framework::Framework& framework, const Gang& gang, preemption::Preemptor& preemptor,
              const preemption::Budgets& budgets) {
  if (std::string missing = gang.MissingResources(); !missing.empty()) {
    return {.message = std::move(missing), .wake_on = cluster::kAnyPodRemoved | cluster::kAnyNodeChanged};
  }
  const Domains domains = DomainsFor(framework.cluster, gang);
  const bool awaits_victims = std::ranges::any_of(gang.waiting(), [](const Member& member) {
    return member.pod->nomination_cause == fb::NominationCause::Preemption && preemption::AwaitsVictims(*member.pod);
  });

  Seating seating(framework, gang);
  int budget = kBacktrackBudget;
  Plan plan{.wake_on = cluster::kNodeChanged | cluster::kRoomFreed};
  if (domains.front()) plan.wake_on |= cluster::kLayoutChanged;
  int most_fit = -1;
  for (const std::optional<NodeSet>& domain : domains) {
    Search search(framework, gang, seating, domain, budget);
    if (search.SeatMinimum()) {
      search.SeatSpares();
      return {.kind = Plan::Kind::kPlace, .seats = seating.seats()};
    }
    if (!search.error().empty()) return {.kind = Plan::Kind::kError, .message = search.error()};
    plan.wake_on |= search.shortfall().wake_on;
    if (search.shortfall().fit > most_fit) plan.message = search.shortfall().message;
    most_fit = std::max(most_fit, search.shortfall().fit);
  }
  if (awaits_victims) plan.kind = Plan::Kind::kWait;
  if (awaits_victims || !AnyOutranks(framework.cluster, gang)) return plan;

  for (const std::optional<NodeSet>& domain : domains) {
    Search search(framework, gang, seating, domain, budget);
    std::vector<const Pod*> victims;
    const bool fits = search.SeatMinimumByPreempting(preemptor, budgets, victims);
    if (!search.error().empty()) return {.kind = Plan::Kind::kError, .message = search.error()};
    plan.wake_on |= search.shortfall().wake_on;
    if (!fits) continue;
    // Packing tightly can succeed where the search ran out of budget.
    if (victims.empty()) return {.kind = Plan::Kind::kPlace, .seats = seating.seats()};
    if (plan.kind != Plan::Kind::kPreempt || victims.size() < plan.victims.size()) {
      plan.kind = Plan::Kind::kPreempt;
      plan.seats = seating.seats();
      plan.victims = std::move(victims);
    }
    seating.UndoTo(0);
  }
  return plan;
}

std::vector<Seat> PlanCollection(framework::Framework& framework, const Gang& gang) {
  Domains domains = DomainsFor(framework.cluster, gang);
  const Pod& first = *gang.waiting().front().pod;
  const cluster::NodeTable& nodes = framework.cluster.nodes();
  int budget = kBacktrackBudget;
  // Prefer the domain where the gang holds nominations already; then the roomiest, where it will wait least.
  const bool nominated =
      std::ranges::any_of(gang.waiting(), [](const Member& member) { return member.pod->nominated != nullptr; });
  std::reverse(domains.begin() + (nominated ? 1 : 0), domains.end());
  for (const std::optional<NodeSet>& domain : domains) {
    for (const bool from_what_fits_now : {true, false}) {
      Seating seating(framework, gang);
      Search search(framework, gang, seating, domain, budget);
      if (from_what_fits_now) search.SeatWhatHelps();
      for (const cluster::Slot slot : domain.value_or(nodes.all())) {
        for (const Pod* pod : std::vector<const Pod*>(nodes.at(slot).pods)) {
          if (pod->group != first.group && WillLeave(*pod, first)) seating.trial().Unplace(*pod);
        }
      }
      if (from_what_fits_now) {
        search.SeatWhatHelps();
      } else {
        Search(framework, gang, seating, domain, budget).SeatMinimum();
      }
      if (seating.Satisfied() && gang.MissingResources().empty()) return seating.seats();
    }
  }
  return {};
}

}  // namespace berth::gang
