// The default scores, each from 0 to 100 for every feasible node.
#include <algorithm>
#include <cmath>

#include "tests/model/reference/matching.h"

namespace berth::model {
namespace {

using Scores = std::vector<int64_t>;

struct Contest {
  template <typename Rate>
  Scores Each(Rate rate) const {
    Scores scores;
    for (const Host* host : feasible) scores.push_back(rate(*host));
    return scores;
  }

  const World& world;
  const Snapshot& snapshot;
  const Pod& pod;
  const std::vector<const Host*>& feasible;
};

Scores ShareOfHighest(Scores scores) {
  const int64_t highest = std::ranges::max(scores);
  for (int64_t& score : scores) score = highest == 0 ? 0 : 100 * score / highest;
  return scores;
}

Scores ScoreTaints(const Contest& c) {
  Scores scores = ShareOfHighest(c.Each([&](const Host& host) {
    return std::ranges::count_if(host.node->taints, [&](const Taint& taint) {
      return taint.effect == "PreferNoSchedule" && !Tolerates(c.pod, taint);
    });
  }));
  for (int64_t& score : scores) score = 100 - score;
  return scores;
}

Scores ScoreNodeAffinity(const Contest& c) {
  return ShareOfHighest(c.Each([&](const Host& host) {
    int64_t sum = 0;
    for (const auto* terms : {&c.world.configuration.added_affinity, &c.pod.node_affinity}) {
      for (const NodeTerm& term : *terms) sum += Matches(term, *host.node) ? term.weight : 0;
    }
    return sum;
  }));
}

struct Use {
  // With the pod, and at most `allocatable`.
  Sum requested;
  Sum allocatable;
};

// Nothing if the resource does not count on this node, for this pod.
std::optional<Use> UseOf(const Host& host, const Pod& pod, const std::string& resource, bool stand_ins) {
  const Sum wanted = RequestOf(pod, resource, stand_ins);
  const Sum allocatable = AllocatableOf(*host.node, resource);
  if (allocatable == 0 || (resource == kGpu && wanted == 0)) return std::nullopt;
  return Use{std::min(RequestedOn(host, resource, stand_ins) + wanted, allocatable), allocatable};
}

int64_t AlongShape(const std::map<int64_t, int64_t>& shape, int64_t utilization) {
  const auto above = shape.lower_bound(utilization);
  if (above == shape.begin()) return 10 * above->second;
  const auto [x, y] = *std::prev(above);
  if (above == shape.end()) return 10 * y;
  return 10 * y + 10 * (above->second - y) * (utilization - x) / (above->first - x);
}

Scores ScoreAllocation(const Contest& c) {
  const Configuration& configuration = c.world.configuration;
  const bool shaped = configuration.strategy == "RequestedToCapacityRatio";
  return c.Each([&](const Host& host) -> int64_t {
    int64_t sum = 0;
    int64_t weights = 0;
    for (const auto& [resource, weight] : configuration.scored) {
      const std::optional<Use> use = UseOf(host, c.pod, resource, true);
      if (!use) continue;
      const Sum part = configuration.strategy == "LeastAllocated" ? use->allocatable - use->requested : use->requested;
      const auto percent = static_cast<int64_t>(part * 100 / use->allocatable);
      const int64_t score = shaped ? AlongShape(configuration.shape, percent) : percent;
      sum += score * weight;
      weights += shaped && score == 0 ? 0 : weight;
    }
    if (weights == 0) return 0;
    return shaped ? std::llround(static_cast<double>(sum) / static_cast<double>(weights)) : sum / weights;
  });
}

Scores ScoreBalance(const Contest& c) {
  const Names& resources = c.world.configuration.balanced;
  if (std::ranges::all_of(resources, [&](const std::string& name) { return RequestOf(c.pod, name) == 0; })) return {};
  return c.Each([&](const Host& host) {
    std::vector<double> shares;
    double total = 0;
    for (const std::string& resource : resources) {
      if (const std::optional<Use> use = UseOf(host, c.pod, resource, false)) {
        total += shares.emplace_back(static_cast<double>(use->requested) / static_cast<double>(use->allocatable));
      }
    }
    const auto count = static_cast<double>(shares.size());
    double squares = 0;
    for (const double share : shares) squares += (share - total / count) * (share - total / count);
    double deviation = 0;
    if (shares.size() == 2) deviation = std::abs((shares[0] - shares[1]) / 2);
    if (shares.size() > 2) deviation = std::sqrt(squares / count);
    return static_cast<int64_t>((1 - deviation) * 100);
  });
}

Scores ScoreSpread(const Contest& c) {
  const std::vector<Spread> constraints = SpreadOf(c.world, c.pod, false);
  const bool system_defaults = c.pod.spread.empty() && !c.world.configuration.default_spread;
  const auto counts = [&](const Host* host) { return system_defaults || HasEveryKey(*host->node, constraints); };
  std::map<const Host*, double> crowding;
  for (const Spread& spread : constraints) {
    const bool by_node = spread.topology_key == kHostname;
    const auto domain_of = [&](const Host& host) {
      const std::string* value = by_node ? &host.node->name : LabelOf(*host.node, spread.topology_key);
      return value == nullptr ? "" : *value;
    };
    std::map<std::string, int> pods;
    for (const Host* host : c.feasible) {
      if (counts(host)) pods[domain_of(*host)] = 0;
    }
    for (const Host& host : c.snapshot.hosts) {
      if (!counts(&host) || !pods.contains(domain_of(host))) continue;
      if (by_node || Includes(spread, c.pod, *host.node)) pods[domain_of(host)] += CountOn(host, spread, c.pod);
    }
    const double weight = std::log(static_cast<double>(pods.size() + 2));
    for (const Host* host : c.feasible) {
      if (!counts(host)) continue;
      const bool labelled = host->node->labels.contains(spread.topology_key);
      crowding[host] += labelled ? pods[domain_of(*host)] * weight + (spread.max_skew - 1) : 0;
    }
  }
  int64_t lowest = INT64_MAX;
  int64_t highest = 0;
  for (const auto& [host, value] : crowding) {
    lowest = std::min<int64_t>(lowest, std::llround(value));
    highest = std::max<int64_t>(highest, std::llround(value));
  }
  return c.Each([&](const Host& host) -> int64_t {
    if (!crowding.contains(&host)) return 0;
    return highest == 0 ? 100 : 100 * (highest + lowest - std::llround(crowding.at(&host))) / highest;
  });
}

Scores ScorePodAffinity(const Contest& c) {
  const Configuration& configuration = c.world.configuration;
  if (configuration.ignore_existing_preferences && std::ranges::none_of(c.pod.affinity, &PodTerm::weight)) return {};
  // By label and value.
  std::map<std::string, Amounts> points;
  const auto add = [&](const Pod& owner, const Pod& target, const Node& node, int weight_if_required) {
    for (const PodTerm& term : owner.affinity) {
      const std::string* value = LabelOf(node, term.topology_key);
      if (value == nullptr || !Selects(c.world, owner, term, target)) continue;
      points[term.topology_key][*value] += term.anti          ? -term.weight
                                           : term.weight != 0 ? term.weight
                                                              : weight_if_required;
    }
  };
  for (const Host& host : c.snapshot.hosts) {
    for (const Pod* other : host.pods) {
      add(c.pod, *other, *host.node, 0);
      add(*other, c.pod, *host.node, configuration.hard_affinity_weight);
    }
  }
  Scores scores = c.Each([&](const Host& host) {
    int64_t sum = 0;
    for (const auto& [key, value] : host.node->labels) sum += points[key][value];
    return sum;
  });
  const auto [lowest, highest] = std::ranges::minmax(scores);
  if (lowest == highest) return {};
  for (int64_t& score : scores) {
    score = static_cast<int64_t>(100 * (static_cast<double>(score - lowest) / static_cast<double>(highest - lowest)));
  }
  return scores;
}

Scores ScoreImages(const Contest& c) {
  Amounts holders;
  for (const Host& host : c.snapshot.hosts) {
    for (const auto& [image, size] : host.node->images) ++holders[image];
  }
  const int64_t least = 23 << 20;
  const int64_t most = (int64_t{1000} << 20) * std::ssize(c.pod.containers);
  return c.Each([&](const Host& host) {
    int64_t bytes = 0;
    for (const Container& container : c.pod.containers) {
      const std::string image = container.image + (container.image.find(':') == std::string::npos ? ":latest" : "");
      if (!host.node->images.contains(image)) continue;
      const double share = static_cast<double>(holders[image]) / static_cast<double>(c.snapshot.hosts.size());
      bytes += static_cast<int64_t>(static_cast<double>(host.node->images.at(image)) * share);
    }
    return 100 * (std::clamp(bytes, least, most) - least) / (most - least);
  });
}

}  // namespace

std::map<std::string, Amounts> Score(const Snapshot& snapshot, const Pod& pod,
                                     const std::vector<const Host*>& feasible) {
  const std::map<std::string, Scores (*)(const Contest&)> plugins = {
      {"TaintToleration", ScoreTaints},       {"NodeAffinity", ScoreNodeAffinity},
      {"NodeResourcesFit", ScoreAllocation},  {"PodTopologySpread", ScoreSpread},
      {"InterPodAffinity", ScorePodAffinity}, {"NodeResourcesBalancedAllocation", ScoreBalance},
      {"ImageLocality", ScoreImages}};
  std::map<std::string, Amounts> by_node;
  for (const Host* host : feasible) by_node[host->node->name] = {};
  for (const auto& [name, weight] : snapshot.world.configuration.weights) {
    const Scores scores = plugins.at(name)({snapshot.world, snapshot, pod, feasible});
    for (size_t i = 0; i < scores.size(); ++i) {
      if (scores[i] != 0) by_node[feasible[i]->node->name][name] = scores[i] * weight;
    }
  }
  return by_node;
}

}  // namespace berth::model
