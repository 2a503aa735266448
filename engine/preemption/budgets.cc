#include "engine/preemption/budgets.h"

#include <map>

namespace berth::preemption {
namespace {

int64_t Resolve(const fb::IntOrPercent& amount, int64_t total) {
  return amount.percent() ? (amount.value() * total + 99) / 100 : amount.value();
}

bool IsHealthy(const Pod& pod) { return pod.assigned_node() && !pod.finished() && !pod.terminating() && !pod.unready; }

}  // namespace

Budgets::Budgets(cluster::Cluster& cluster, bool compute) : cluster_(cluster), compute_(compute) {
  cluster.catalog().ForEach("PodDisruptionBudget/", [&](const StoredObject& object) {
    cluster::Selector labels(cluster.symbols(), object.body<fb::PodDisruptionBudget>().selector());
    budgets_.push_back({&object, {{cluster.symbols().Intern(object.namespace_name())}, {}, std::move(labels)}, {}});
  });
}

bool Budgets::Budget::Covers(const Pod& pod) const {
  if (selector.namespaces[0] != pod.shape->namespace_name || !selector.labels.Matches(pod.shape->labels)) return false;
  // The status has taken these off already.
  const auto& disrupted = Each(object->body<fb::PodDisruptionBudget>().disrupted_pods());
  return std::none_of(disrupted.begin(), disrupted.end(), [&](const auto* name) { return View(name) == pod.name(); });
}

int& Budgets::Allowed(const Budget& budget) const {
  if (budget.allowed) return *budget.allowed;
  int64_t healthy = 0;
  int64_t evicting = 0;
  // Pods that their controllers have yet to make are expected too.
  int64_t expected = 0;
  std::map<const StoredObject*, int64_t> replicas;
  cluster_.counters().ForEachShape(budget.selector, [&](const cluster::Shape& shape) {
    const fb::OwnerReference& reference = OrEmpty(shape.record().owner());
    const StoredObject* owner =
        cluster_.catalog().Find(View(reference.kind()), shape.namespace_name.text(), View(reference.name()));
    const auto scale = owner == nullptr ? flatbuffers::nullopt : owner->body<fb::Workload>().replicas();
    for (const Pod* pod : shape.pods) {
      if (pod->finished()) continue;
      healthy += IsHealthy(*pod) && pod->bound() ? 1 : 0;
      evicting += pod->evict_effect != 0 && !pod->deletion_time && budget.Covers(*pod) ? 1 : 0;
      scale ? replicas[owner] = *scale : ++expected;
    }
  });
  for (const auto& [owner, count] : replicas) expected += count;

  const auto& spec = budget.object->body<fb::PodDisruptionBudget>();
  int64_t allowed = 0;
  if (spec.disruptions_allowed()) {
    allowed = *spec.disruptions_allowed() - evicting;
  } else if (compute_ && spec.max_unavailable() != nullptr) {
    allowed = healthy - std::max<int64_t>(expected - Resolve(*spec.max_unavailable(), expected), 0);
  } else if (compute_) {
    allowed = healthy - Resolve(OrEmpty(spec.min_available()), expected);
  }
  return budget.allowed.emplace(std::clamp<int64_t>(allowed, 0, INT32_MAX));
}

std::vector<bool> Budgets::Violations(std::span<Pod* const> pods) const {
  std::vector<bool> violations(pods.size());
  for (const Budget& budget : budgets_) {
    // Preemption, unlike eviction, reads an empty selector as matching nothing.
    if (budget.selector.labels.matches_everything()) continue;
    int spent = 0;
    for (size_t i = 0; i < pods.size(); ++i) {
      if (pods[i]->evict_effect != 0 || pods[i]->shape->labels.empty() || !budget.Covers(*pods[i])) continue;
      if (++spent > Allowed(budget)) violations[i] = true;
    }
  }
  return violations;
}

std::string_view Budgets::Protector(const Pod& pod) const {
  for (const Budget& budget : budgets_) {
    if (budget.Covers(pod) && IsHealthy(pod) && pod.bound() && Allowed(budget) <= 0) return budget.object->name();
  }
  return {};
}

void Budgets::Spend(const Pod& pod) {
  for (const Budget& budget : budgets_) {
    if (budget.Covers(pod) && IsHealthy(pod) && pod.bound()) --Allowed(budget);
  }
}

}  // namespace berth::preemption
