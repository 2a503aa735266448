#include "engine/controllers/rebalance/measure.h"

#include <set>

#include "engine/cluster/node_selection.h"

namespace berth::rebalance {
namespace {

using cluster::AffinityTerm;

bool IsCounted(const Pod* pod) { return pod->node != nullptr && pod->node->exists() && !pod->terminating(); }

double ShareTaken(const NodeInfo::Resource& resource, int64_t less) {
  if (resource.allocatable <= 0) return 1;
  return static_cast<double>(resource.requested - less) / static_cast<double>(resource.allocatable);
}

}  // namespace

BrokenRules::BrokenRules(cluster::Cluster& cluster) : cluster_(cluster) {
  std::set<const Shape*> shapes;
  cluster.ForEachPod([&](const Pod& pod) {
    if (!pod.shape->affinity.empty() || !pod.shape->spread.empty()) shapes.insert(pod.shape.get());
  });
  mindful_.assign(shapes.begin(), shapes.end());
}

// The pods that each domain has beyond what maxSkew allows it.
int64_t BrokenRules::OfSpread(const Shape& shape, const cluster::SpreadConstraint& constraint) const {
  cluster::NodeSet scope = constraint.honor_affinity ? NodesSelectedBy(cluster_, shape.spec()) : cluster_.nodes().all();
  if (constraint.honor_taints) scope -= NodesRepelling(cluster_, shape.spec());
  const cluster::PodSelector pods{.namespaces = {shape.namespace_name}, .labels = constraint.selector};
  const cluster::PodSelector* const selectors[] = {&pods};
  const cluster::DomainCounts& counts = cluster_.counters().Matching(selectors, constraint.topology_key, &scope, true);
  const int64_t most = int64_t{counts.domains() < constraint.min_domains ? 0 : counts.Minimum()} + constraint.max_skew;
  int64_t excess = 0;
  for (const auto& [domain, count] : counts.counts()) excess += std::max<int64_t>(count - most, 0);
  return excess;
}

int64_t BrokenRules::OfTerm(const Shape& shape, const AffinityTerm& term) const {
  const cluster::PodSelector* const selectors[] = {&term.pods};
  const cluster::DomainCounts& counts = cluster_.counters().Matching(selectors, term.topology_key, nullptr, true);
  const int itself = cluster_.catalog().Selects(term.pods, shape.namespace_name, shape.labels) ? 1 : 0;
  int64_t broken = 0;
  for (const Pod* pod : shape.pods) {
    if (!IsCounted(pod)) continue;
    const bool in_domain = counts.topology().labelled().contains(pod->node->slot);
    const int others = in_domain ? counts.At(pod->node->slot) - itself : 0;
    if (term.kind == AffinityTerm::Kind::kRequiredAnti) {
      broken += others;
    } else if (others == 0 && counts.counts().size() > (in_domain ? static_cast<size_t>(itself) : 0)) {
      ++broken;
    }
  }
  return broken;
}

int64_t BrokenRules::Of(const Shape& shape) const {
  int64_t broken = 0;
  if (shape.spec().node_selector() != nullptr || OrEmpty(shape.spec().affinity()).node_affinity() != nullptr) {
    const cluster::NodeSet selected = NodesSelectedBy(cluster_, shape.spec());
    broken += std::ranges::count_if(
        shape.pods, [&](const Pod* pod) { return IsCounted(pod) && !selected.contains(pod->node->slot); });
  }
  if (std::ranges::none_of(shape.pods, IsCounted)) return 0;
  for (const cluster::SpreadConstraint& constraint : shape.spread) broken += OfSpread(shape, constraint);
  for (const AffinityTerm& term : shape.affinity) {
    if (term.kind != AffinityTerm::Kind::kPreferred) broken += OfTerm(shape, term);
  }
  return broken;
}

int64_t BrokenRules::Around(const Shape& shape) const {
  int64_t broken = Of(shape);
  for (const Shape* other : mindful_) {
    const auto counts_it = [&](const cluster::SpreadConstraint& constraint) {
      return other->namespace_name == shape.namespace_name && constraint.selector.Matches(shape.labels);
    };
    const auto selects_it = [&](const AffinityTerm& term) {
      return cluster_.catalog().Selects(term.pods, shape.namespace_name, shape.labels);
    };
    if (other != &shape &&
        (std::ranges::any_of(other->spread, counts_it) || std::ranges::any_of(other->affinity, selects_it)))
      broken += Of(*other);
  }
  return broken;
}

int64_t SiblingsOn(const NodeInfo& node, const Pod& pod) {
  const auto owner = [](const Pod& owned) { return View(OrEmpty(owned.shape->record().owner()).uid()); };
  return std::ranges::count_if(node.pods,
                               [&](const Pod* other) { return IsCounted(other) && owner(*other) == owner(pod); });
}

Fullness::Fullness(const cluster::Cluster& cluster) : totals_{{cluster.names().cpu}, {cluster.names().memory}} {
  for (const cluster::Slot slot : cluster.nodes().all()) {
    for (Total& total : totals_) {
      const NodeInfo::Resource& resource = cluster.nodes().at(slot).resource(total.resource);
      total.allocatable += static_cast<double>(resource.allocatable);
      least_ = std::min(least_, ShareTaken(resource, 0));
    }
  }
}

// Each resource weighs as much as the pod's share of all that the site has of it.
double Fullness::Halfway(const Pod& pod, const NodeInfo& node) const {
  double sum = 0;
  double weights = 0;
  for (const auto& [resource, allocatable] : totals_) {
    const int64_t request = pod.shape->requests.Of(resource);
    if (request == 0 || allocatable == 0) continue;
    const double weight = static_cast<double>(request) / allocatable;
    sum += weight * ShareTaken(node.resource(resource), pod.node == &node ? request - request / 2 : -request / 2);
    weights += weight;
  }
  return weights == 0 ? 0 : sum / weights;
}

}  // namespace berth::rebalance
