// Chooses a node, or else whom to preempt.
#include <absl/strings/str_cat.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <tuple>

#include "tests/model/reference/matching.h"

namespace berth::model {
namespace {

std::string Summary(size_t nodes, const Names& reasons) {
  Amounts counts;
  for (const std::string& reason : reasons) ++counts[reason];
  std::set<std::string> parts;
  for (const auto& [reason, count] : counts) parts.insert(absl::StrCat(count, " ", reason));
  return absl::StrCat("0/", nodes, " nodes are available: ", absl::StrJoin(parts, ", "), ".");
}

// One that has not started is the youngest.
int StartOf(const Pod& pod) { return pod.start_time.value_or(INT32_MAX); }

// The most important is the least. kube-scheduler knows only priority and start time; the rest breaks its ties.
auto Importance(const Pod* pod) {
  return std::tuple(-int64_t{pod->priority}, pod->evicting, StartOf(*pod), pod->arrival);
}

// Those of `pods` whose eviction, after the ones before them, would overdraw a budget.
std::set<const Pod*> Protected(const World& world, const std::vector<const Pod*>& pods) {
  std::set<const Pod*> found;
  for (const auto& [name, budget] : world.budgets) {
    if (budget.selector.empty()) continue;
    const auto covers = [&terms = budget](const Pod& pod) {
      return pod.namespace_name == terms.namespace_name && Matches(terms.selector, pod.labels);
    };
    // The status does not know of evictions that have only been asked for.
    int allowed = budget.allowed;
    for (const auto& [key, pod] : world.pods) allowed -= pod.evicting && !pod.deleting && !pod.finished && covers(pod);
    for (const Pod* pod : pods) {
      if (!pod->evicting && !pod->labels.empty() && covers(*pod) && --allowed < 0) found.insert(pod);
    }
  }
  return found;
}

struct Eviction {
  // Why there are no victims.
  Names reasons;
  std::vector<const Pod*> victims;
  int violations = 0;
};

Eviction ChooseVictims(Snapshot& snapshot, const Pod& pod, Host& host) {
  const auto outranked = [&](const Pod* other) { return other->priority < pod.priority; };
  std::vector<const Pod*> lower;
  std::ranges::copy_if(host.pods, std::back_inserter(lower), outranked);
  if (lower.empty()) return {{"No preemption victims found for incoming pod"}};
  std::ranges::sort(lower, {}, Importance);
  const std::set<const Pod*> guarded = Protected(snapshot.world, lower);
  std::ranges::stable_partition(lower, [&](const Pod* other) { return guarded.contains(other); });

  const std::vector<const Pod*> before = host.pods;
  std::erase_if(host.pods, outranked);
  Eviction eviction{Check(snapshot, pod, host).reasons};
  for (size_t i = 0; i < lower.size() && eviction.reasons.empty(); ++i) {
    host.pods.push_back(lower[i]);
    if (Check(snapshot, pod, host).ok()) continue;
    host.pods.pop_back();
    eviction.victims.push_back(lower[i]);
    eviction.violations += guarded.contains(lower[i]);
  }
  host.pods = before;
  return eviction;
}

// Lower is better: budgets broken, the highest priority, the sum of priorities, the count, and then the later start.
std::vector<int64_t> HarmOf(const Eviction& eviction) {
  int64_t sum = 0;
  std::pair<int64_t, int64_t> top(INT64_MIN, INT64_MIN);
  for (const Pod* victim : eviction.victims) {
    sum += victim->priority + (int64_t{1} << 31);
    top = std::max(top, {victim->priority, -StartOf(*victim)});
  }
  return {eviction.violations, top.first, sum, std::ssize(eviction.victims), top.second};
}

// Returns why it cannot, or nothing.
std::string Preempt(Snapshot& snapshot, const Pod& pod, Decision& decision) {
  if (!pod.preempts) return "not eligible due to preemptionPolicy=Never.";
  for (const Host& host : snapshot.hosts) {
    if (host.node->name != pod.nominated || !decision.verdicts.at(pod.nominated).resolvable) continue;
    decision.awaits_victims = std::ranges::any_of(
        host.pods, [&](const Pod* other) { return other->terminating() && other->priority < pod.priority; });
    if (decision.awaits_victims) return "not eligible due to a terminating pod on the nominated node.";
  }
  Names reasons;
  std::vector<int64_t> least_harm = {INT64_MAX};
  for (Host& host : snapshot.hosts) {
    const Eviction eviction = decision.verdicts.at(host.node->name).resolvable
                                  ? ChooseVictims(snapshot, pod, host)
                                  : Eviction{{"Preemption is not helpful for scheduling"}};
    reasons.insert(reasons.end(), eviction.reasons.begin(), eviction.reasons.end());
    const std::vector<int64_t> harm = HarmOf(eviction);
    if (eviction.victims.empty() || harm > least_harm) continue;
    if (harm < least_harm) decision.victims.clear();
    least_harm = harm;
    for (const Pod* victim : eviction.victims) decision.victims[host.node->name].insert(victim->key());
  }
  return decision.victims.empty() ? Summary(snapshot.hosts.size(), reasons) : "";
}

std::set<std::string> Highest(const std::map<std::string, Amounts>& scores) {
  std::map<int64_t, std::set<std::string>> by_total;
  for (const auto& [node, by_plugin] : scores) {
    int64_t total = 0;
    for (const auto& [plugin, score] : by_plugin) total += score;
    by_total[total].insert(node);
  }
  return by_total.rbegin()->second;
}

}  // namespace

Decision Decide(const World& world, const Pod& pod) {
  if (world.nodes.empty()) return {.message = "no nodes available to schedule pods"};
  Snapshot snapshot(world);
  Decision decision;
  std::vector<const Host*> feasible;
  Names reasons;
  for (Host& host : snapshot.hosts) {
    const Verdict& verdict = decision.verdicts[host.node->name] = Check(snapshot, pod, host);
    reasons.insert(reasons.end(), verdict.reasons.begin(), verdict.reasons.end());
    if (verdict.ok()) feasible.push_back(&host);
  }
  if (!feasible.empty()) {
    decision.scores = Score(snapshot, pod, feasible);
    decision.best = decision.scores.contains(pod.nominated) ? std::set{pod.nominated} : Highest(decision.scores);
    return decision;
  }
  const std::string rejection = Rejection(world, pod);
  decision.message = rejection.empty()
                         ? Summary(world.nodes.size(), reasons)
                         : absl::StrCat("0/", world.nodes.size(), " nodes are available: ", rejection, ".");
  if (const std::string why = Preempt(snapshot, pod, decision); !why.empty()) decision.message += " preemption: " + why;
  return decision;
}

}  // namespace berth::model
