#include "engine/preemption/preemptor.h"

#include <map>

namespace berth::preemption {
namespace {

using framework::Reason;
using framework::Status;

// A pod that has not started is the youngest.
int64_t StartOf(const Pod& pod) { return pod.start_time.value_or(INT64_MAX); }

bool MoreImportant(const Pod* a, const Pod* b) {
  if (a->priority() != b->priority()) return a->priority() > b->priority();
  // Evicting one that is leaving anyway costs nothing.
  return std::tuple(a->evict_effect != 0, StartOf(*a), a->arrival) <
         std::tuple(b->evict_effect != 0, StartOf(*b), b->arrival);
}

// Only a pod that berth made has a Deployment as its controller. Adopted ones have a ReplicaSet in between.
bool IsOfSameDeployment(const Pod& made, const Pod& other) {
  if (!made.shape->IsOwnedBy("Deployment") || made.shape->namespace_name != other.shape->namespace_name) return false;
  const fb::OwnerReference& deployment = *made.shape->record().owner();
  const fb::OwnerReference& owner = OrEmpty(other.shape->record().owner());
  const std::string_view name = View(owner.name());
  return other.shape->IsOwnedBy("ReplicaSet") ? name.substr(0, name.rfind('-')) == View(deployment.name())
                                              : View(owner.uid()) == View(deployment.uid());
}

bool MayEvict(const cluster::Catalog& catalog, const Pod& preemptor, const Pod& pod) {
  if (DefendedPriority(pod) >= preemptor.priority()) return false;
  // Between the pods of teams' queues, the queues' own rules decide, unless the system needs the room.
  if (preemptor.share != 0 && pod.share != 0 && preemptor.priority() < kCriticalPriority) return false;
  // A rollout takes down by itself as many pods as maxUnavailable allows.
  if (!pod.terminating() && IsOfSameDeployment(preemptor, pod)) return false;
  if (pod.group == nullptr) return true;
  if (pod.group == preemptor.group) return false;
  const fb::PodGroup& spec = OrEmpty(SpecOf(catalog, *pod.group));
  if (!spec.preemptible().value_or(true) && !pod.terminating()) return false;
  return !spec.disrupt_together() || std::ranges::all_of(pod.group->members, [&](const Pod* member) {
    return member->node == nullptr || member->priority() < preemptor.priority();
  });
}

// For each of `pods`, which are on nodes: whether its gang would be short without it and those after it.
std::vector<bool> NeededMembers(const cluster::Catalog& catalog, std::span<const Pod* const> pods) {
  std::vector<bool> needed(pods.size());
  std::map<std::pair<const cluster::Group*, std::string_view>, int64_t> spare;
  for (size_t i = pods.size(); i-- > 0;) {
    const Pod& pod = *pods[i];
    const auto rules = RulesOf(catalog, pod);
    if (!rules || pod.terminating()) continue;
    const auto [entry, added] = spare.try_emplace({pod.group, SubgroupOf(pod)}, -rules->min_member);
    if (added) {
      entry->second += std::ranges::count_if(pod.group->members, [&](const Pod* member) {
        return member->node != nullptr && !member->terminating() &&
               cluster::IsWithin(SubgroupOf(*member), SubgroupOf(pod));
      });
    }
    needed[i] = --entry->second < 0 || rules->pod_group->disrupt_together();
  }
  return needed;
}

// Adds the rest of each gang that is disrupted together, and counts what the victims break.
void Appraise(const cluster::Catalog& catalog, const Budgets& budgets, Candidate& candidate) {
  std::vector<const Pod*>& victims = candidate.victims;
  const size_t chosen = victims.size();
  AddThoseThatGoTogether(catalog, victims);
  std::ranges::sort(victims, MoreImportant);
  candidate.needed_members = std::ranges::count(NeededMembers(catalog, victims), true);
  if (victims.size() > chosen) {
    candidate.broken_budgets =
        std::max<int>(candidate.broken_budgets, std::ranges::count(budgets.Violations(victims), true));
  }
}

}  // namespace

bool AwaitsVictims(const Pod& pod) {
  return pod.nominated != nullptr && std::ranges::any_of(pod.nominated->pods, [&](const Pod* other) {
           return other->terminating() && other->priority() < pod.priority();
         });
}

Preemptor::Cost Preemptor::CostOf(const Candidate& candidate) {
  // Shifted so that more victims never weigh less, whatever the sign of their priorities.
  int64_t priority_sum = 0;
  int64_t earliest_start = INT64_MAX;
  const int32_t top_priority = candidate.victims.front()->priority();
  for (const Pod* victim : candidate.victims) {
    priority_sum += int64_t{victim->priority()} - INT32_MIN;
    if (victim->priority() == top_priority) earliest_start = std::min(earliest_start, StartOf(*victim));
  }
  return {candidate.broken_budgets, top_priority,   candidate.needed_members, priority_sum,
          candidate.victims.size(), -earliest_start};
}

Preemptor::Summary Preemptor::Summarize(const NodeInfo& node) {
  Summary summary;
  const cluster::Shape* last = nullptr;
  for (const Pod* pod : node.pods) {
    summary.latest_start = std::max(summary.latest_start, StartOf(*pod));
    if (std::exchange(last, pod->shape.get()) == pod->shape.get()) continue;
    summary.lowest_priority = std::min(summary.lowest_priority, pod->priority());
    for (const cluster::Request& request : std::span(last->requests.taken).first(last->requests.real_count)) {
      const auto known = std::ranges::find(summary.largest, request.resource, &cluster::Request::resource);
      if (known == summary.largest.end()) {
        summary.largest.push_back(request);
      } else {
        known->amount = std::max(known->amount, request.amount);
      }
    }
  }
  return summary;
}

Preemptor::Cost Preemptor::LeastCostOn(const NodeInfo& node, const cluster::RequestList& needed) {
  if (node.pods.empty()) return {INT_MAX, 0, 0, 0, 0, 0};
  const Summary& summary = summaries_.Get(node, true, [&] { return Summarize(node); });
  int64_t victims = 1;
  for (const cluster::Request& request : needed) {
    const NodeInfo::Resource& resource = node.resource(request.resource);
    const int64_t lacking = cluster::Saturate(resource.requested + request.amount - resource.allocatable);
    const auto largest = std::ranges::find(summary.largest, request.resource, &cluster::Request::resource);
    if (lacking > 0 && largest != summary.largest.end())
      victims = std::max(victims, (lacking - 1) / largest->amount + 1);
  }
  victims = std::min<int64_t>(victims, std::ssize(node.pods));
  return {0,       summary.lowest_priority, 0, victims * (int64_t{summary.lowest_priority} - INT32_MIN),
          victims, -summary.latest_start};
}

Preemptor::Finding Preemptor::SelectVictims(framework::Attempt& attempt, const NodeInfo& node, const Budgets& budgets,
                                            bool frees_devices) {
  cluster::Cluster& cluster = attempt.framework().cluster;
  std::vector<const Pod*> pods;
  for (const Pod* pod : node.pods) {
    if (MayEvict(cluster.catalog(), attempt.pod(), *pod)) pods.push_back(pod);
  }
  if (pods.empty()) return {Status::Unresolvable(Reason::kNoVictims)};
  std::ranges::sort(pods, MoreImportant);

  // Victims are put back one by one, for as long as the preemptor still fits. First come those that a budget protects,
  // then higher priorities, and among equals those that their gang needs.
  const std::vector<bool> protected_by_budget = budgets.Violations(pods);
  const std::vector<bool> needed = NeededMembers(cluster.catalog(), pods);
  std::vector<std::tuple<bool, int64_t, bool, size_t>> order;
  order.reserve(pods.size());
  for (size_t i = 0; i < pods.size(); ++i) {
    order.emplace_back(!protected_by_budget[i], -int64_t{pods[i]->priority()}, !needed[i], i);
  }
  std::ranges::sort(order);

  Candidate candidate{&node};
  {
    cluster::Trial trial(cluster, &attempt);
    if (!frees_devices) trial.KeepDevices();
    for (const Pod* pod : pods) trial.Unplace(*pod);
    // Filters that look only at the node never pass a pod because another is there. Then one check with the nominees
    // in place is enough, and they can stay for all the checks.
    const bool local = attempt.filters_are_node_local();
    if (local) attempt.PlaceNominees(trial, node);
    const auto check = [&] { return local ? attempt.RunFilters(node) : attempt.Check(node); };
    if (const Status status = check(); !status.ok()) return {status};
    for (const auto& [unprotected, rank, spare, index] : order) {
      const Pod& pod = *pods[index];
      if (pod.node != nullptr || (pod.group != nullptr && std::ranges::count(candidate.victims, &pod) > 0)) continue;
      std::vector<const Pod*> unit = {&pod};
      if (GoesTogether(cluster.catalog(), pod)) {
        std::ranges::copy_if(pods, std::back_inserter(unit),
                             [&](const Pod* p) { return p != &pod && p->group == pod.group; });
      }
      const size_t mark = trial.mark();
      for (const Pod* member : unit) trial.Place(*member, node);
      if (check().ok()) continue;
      trial.RollBackTo(mark);
      candidate.victims.insert(candidate.victims.end(), unit.begin(), unit.end());
      candidate.broken_budgets += unprotected ? 0 : 1;
    }
  }
  // The pod fits here with no eviction at all, so it was an extender that turned the node down.
  if (candidate.victims.empty()) return {Status::Unresolvable(Reason::kNoVictims)};
  Appraise(cluster.catalog(), budgets, candidate);
  const Cost cost = CostOf(candidate);
  return {{}, std::move(candidate), cost};
}

void Preemptor::ConsultExtenders(framework::Attempt& attempt, const Budgets& budgets,
                                 std::vector<Candidate>& candidates) {
  const framework::Framework& framework = attempt.framework();
  for (const Extender& extender : framework.extenders) {
    if (candidates.empty() || !extender.preempt || !framework.Concerns(extender, *attempt.pod().shape)) continue;
    Extender::Victims kept;
    for (const Candidate& candidate : candidates) {
      std::vector<PodView>& views = kept[std::string(candidate.node->name.text())];
      for (const Pod* victim : candidate.victims) views.push_back(ViewOf(framework.cluster, *victim));
      kept.budget_violations[std::string(candidate.node->name.text())] = candidate.broken_budgets;
    }
    const absl::Status status = Guard([&] { return extender.preempt(ViewOf(framework.cluster, attempt.pod()), kept); },
                                      [](const std::string& cause) { return absl::UnknownError(cause); });
    if (!status.ok() && extender.ignorable) continue;
    if (!status.ok()) return attempt.Fail(Cat("running extender \"", extender.name, "\": ", status.message()));

    for (Candidate& candidate : candidates) {
      const std::vector<PodView>& views = kept[std::string(candidate.node->name.text())];
      const size_t spared = std::erase_if(candidate.victims, [&](const Pod* victim) {
        return std::ranges::count(views, victim->uid, &PodView::uid) == 0;
      });
      if (spared == 0) continue;
      candidate.broken_budgets = std::ranges::count(budgets.Violations(candidate.victims), true);
      Appraise(framework.cluster.catalog(), budgets, candidate);
    }
    std::erase_if(candidates, [](const Candidate& candidate) { return candidate.victims.empty(); });
  }
}

Outcome Preemptor::Find(framework::Attempt& attempt, const framework::Diagnosis& diagnosis, const Budgets& budgets) {
  const Pod& pod = attempt.pod();
  if (pod.shape->spec().preemption_policy() == fb::PreemptionPolicy::Never) {
    return {.message = "not eligible due to preemptionPolicy=Never."};
  }
  const devices::PodClaims* claims = attempt.device_claims();
  cluster::NodeSet hopeful = diagnosis.resolvable;
  hopeful |= diagnosis.short_of_devices;
  const bool awaits = AwaitsVictims(pod) || (claims != nullptr && claims->AwaitsDeallocation());
  if (awaits && hopeful.contains(pod.nominated->slot)) {
    return {.message = "not eligible due to a terminating pod on the nominated node.",
            .wake_on = cluster::kRoomFreed,
            .waiting = true};
  }
  // kube-scheduler leaves victims their devices. What it would find comes first, and its message stays.
  Outcome outcome = FindAmong(attempt, diagnosis.resolvable, budgets, false);
  if (outcome.chosen || claims == nullptr) return outcome;
  Outcome freeing = FindAmong(attempt, hopeful, budgets, true);
  outcome.chosen = std::move(freeing.chosen);
  outcome.wake_on |= freeing.wake_on;
  return outcome;
}

Outcome Preemptor::FindAmong(framework::Attempt& attempt, const cluster::NodeSet& nodes, const Budgets& budgets,
                             bool frees_devices) {
  const Pod& pod = attempt.pod();
  const cluster::Cluster& cluster = attempt.framework().cluster;
  framework::Diagnosis::Tally tally;
  const size_t resolvable = nodes.size();
  tally.Add(Status::Unresolvable(Reason::kPreemptionNotHelpful), static_cast<int>(cluster.nodes().size() - resolvable));
  if (cluster.placed_by_priority().empty() || cluster.placed_by_priority().begin()->first >= pod.priority()) {
    tally.Add(Status::Unresolvable(Reason::kNoVictims), static_cast<int>(resolvable));
    return {.message = attempt.Message(tally)};
  }

  const bool consults =
      std::ranges::any_of(attempt.framework().extenders, [](const Extender& e) { return !!e.preempt; });
  const bool reusable = attempt.node_local() && budgets.empty() && !cluster.has_groups();
  findings_.Use(pod.shape->id * 2 + (pod.share != 0 ? 1 : 0), cluster.nodes().stride());
  least_costs_.Use(pod.shape->id, cluster.nodes().stride());
  summaries_.Use(0, cluster.nodes().stride());
  const cluster::RequestList needed = attempt.profile().RoomNeeded(*pod.shape);
  // A node where the host has just refused an eviction comes last among those that break equally many budgets.
  const auto rank = [refusing = attempt.framework().NodeAvoidedBy(pod)](const NodeInfo* node, const Cost& cost) {
    return std::tuple(get<0>(cost), node == refusing, cost);
  };
  // Choosing victims takes a trial for each pod, so it is done only where the result could be the best so far.
  const auto could_beat = [&](const NodeInfo& node, const Finding& rival) {
    Cost least = least_costs_.Get(node, true, [&] { return LeastCostOn(node, needed); });
    if (rank(&node, least) >= rank(rival.candidate.node, rival.cost)) return false;
    if (budgets.empty()) return true;
    // The search for a gang spends budgets that it may give back; and a gang that goes together may count as one.
    unprotected_.Use(cluster.budgets_version(), cluster.nodes().stride());
    const int64_t broken = static_cast<int64_t>(get<4>(least)) - unprotected_.Get(node, !cluster.has_groups(), [&] {
      return budgets.CountUnprotected(node.pods);
    });
    get<0>(least) = static_cast<int>(std::clamp<int64_t>(broken, 0, cluster.has_groups() ? 1 : INT_MAX));
    return rank(&node, least) < rank(rival.candidate.node, rival.cost);
  };
  std::vector<Candidate> candidates;
  const Finding* best = nullptr;
  for (const cluster::Slot slot : nodes) {
    const NodeInfo& node = cluster.nodes().at(slot);
    if (best != nullptr && !could_beat(node, *best)) continue;
    const Finding& finding = findings_.Get(node, reusable && &node != pod.nominated,
                                           [&] { return SelectVictims(attempt, node, budgets, frees_devices); });
    if (!finding.status.ok()) {
      tally.Add(finding.status);
    } else if (consults) {
      candidates.push_back(finding.candidate);
    } else if (best == nullptr || rank(&node, finding.cost) < rank(best->candidate.node, best->cost)) {
      best = &finding;
    }
  }
  if (best != nullptr) return {.chosen = best->candidate};
  if (candidates.empty()) return {.message = attempt.Message(tally), .wake_on = tally.wake_on()};

  ConsultExtenders(attempt, budgets, candidates);
  if (candidates.empty()) return {.message = "no candidate node for preemption.", .wake_on = cluster::kEveryEvent};
  return {.chosen =
              *std::ranges::min_element(candidates, {}, [&](const Candidate& c) { return rank(c.node, CostOf(c)); })};
}

}  // namespace berth::preemption
