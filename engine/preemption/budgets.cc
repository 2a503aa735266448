#include "engine/preemption/budgets.h"

#include <map>

namespace berth::preemption {
namespace {

int64_t Resolve(const fb::IntOrPercent& amount, int64_t total) {
  return amount.percent() ? (amount.value() * total + 99) / 100 : amount.value();
}

bool IsServing(const Pod& pod) { return pod.bound() && !pod.finished() && !pod.terminating(); }
bool IsHealthy(const Pod& pod) { return IsServing(pod) && !pod.unready; }

// The workload whose `replicas` says how many pods of this shape there should be, or null. For a ReplicaSet of a
// Deployment that is the Deployment, so that a rollout's two sets do not count twice.
const StoredObject* ScaledOwnerOf(const cluster::Catalog& catalog, const cluster::Shape& shape) {
  const fb::OwnerReference& reference = *shape.record().owner();
  const std::string_view kind = View(reference.kind());
  const std::string_view name = View(reference.name());
  const std::string_view namespace_name = shape.namespace_name.text();
  const StoredObject* owner = catalog.Find(kind, namespace_name, name);
  if (kind == "ReplicaSet") {
    // A dump may leave out the ReplicaSets, which are named after their Deployment.
    if (owner == nullptr) return catalog.Find("Deployment", namespace_name, name.substr(0, name.rfind('-')));
    for (const fb::OwnerReference* above : Each(owner->metadata().owner_references())) {
      if (!above->controller() || View(above->kind()) != "Deployment") continue;
      if (const StoredObject* deployment = catalog.Find("Deployment", namespace_name, View(above->name()))) {
        return deployment;
      }
    }
  }
  const bool scaled =
      owner != nullptr && (*owner)->body_type() == fb::Body::Workload && kind != "DaemonSet" && kind != "Job";
  return scaled ? owner : nullptr;
}

}  // namespace

cluster::PodSelector SelectorOfBudget(cluster::Cluster& cluster, const StoredObject& budget) {
  return {{cluster.symbols().Intern(budget.namespace_name())},
          {},
          cluster::Selector(cluster.symbols(), budget.body<fb::PodDisruptionBudget>().selector())};
}

BudgetStatus ComputeStatus(cluster::Cluster& cluster, const StoredObject& budget) {
  BudgetStatus status;
  int64_t pods = 0;
  std::map<const StoredObject*, int64_t> replicas;
  cluster.counters().ForEachShape(SelectorOfBudget(cluster, budget), [&](const cluster::Shape& shape) {
    pods += std::ssize(shape.pods);
    status.current_healthy += std::ranges::count_if(shape.pods, [](const Pod* pod) { return IsHealthy(*pod); });
    if (shape.pods.empty() || shape.record().owner() == nullptr) return;
    const StoredObject* owner = ScaledOwnerOf(cluster.catalog(), shape);
    replicas[owner] = owner == nullptr ? 0 : owner->body<fb::Workload>().replicas().value_or(1);
  });

  const auto& spec = budget.body<fb::PodDisruptionBudget>();
  if (spec.max_unavailable() == nullptr && spec.min_available() == nullptr) return status;
  if (spec.max_unavailable() == nullptr && !spec.min_available()->percent()) {
    status.expected_pods = pods;
  } else if (!replicas.contains(nullptr)) {
    // A share is of what the pods' controllers want. Counting the pods that are there would shrink the base with each
    // eviction, and so allow the next. Where a controller has no such number, nothing is allowed.
    for (const auto& [owner, count] : replicas) status.expected_pods += count;
  }
  status.desired_healthy =
      spec.max_unavailable() == nullptr
          ? Resolve(*spec.min_available(), status.expected_pods)
          : std::max<int64_t>(status.expected_pods - Resolve(*spec.max_unavailable(), status.expected_pods), 0);
  if (status.expected_pods > 0) {
    status.disruptions_allowed = std::max<int64_t>(status.current_healthy - status.desired_healthy, 0);
  }
  return status;
}

Budgets::Budgets(cluster::Cluster& cluster, Source source) : cluster_(&cluster), source_(source) {
  cluster.catalog().ForEach("PodDisruptionBudget/", [&](const StoredObject& object) {
    budgets_.push_back({&object, SelectorOfBudget(cluster, object), {}});
  });
}

bool Budgets::UsesGivenStatus(const Budget& budget) const {
  return source_ == Source::kStatus ||
         (source_ == Source::kStatusOrSpec && budget.object->body<fb::PodDisruptionBudget>().disruptions_allowed());
}

bool Budgets::Covers(const Budget& budget, const Pod& pod) const {
  const cluster::PodSelector& selector = budget.selector;
  if (selector.namespaces[0] != pod.shape->namespace_name || !selector.labels.Matches(pod.shape->labels)) return false;
  if (!UsesGivenStatus(budget)) return true;
  // The status has taken these off already.
  const auto& disrupted = Each(budget.object->body<fb::PodDisruptionBudget>().disrupted_pods());
  return std::none_of(disrupted.begin(), disrupted.end(), [&](const auto* name) { return View(name) == pod.name(); });
}

BudgetStatus& Budgets::StatusOf(const Budget& budget) const {
  if (budget.status) return *budget.status;
  BudgetStatus& status = budget.status.emplace(ComputeStatus(*cluster_, *budget.object));
  if (!UsesGivenStatus(budget)) return status;
  // Whoever wrote the status has not heard of the evictions that are only asked for.
  int64_t allowed = budget.object->body<fb::PodDisruptionBudget>().disruptions_allowed().value_or(0);
  cluster_->counters().ForEachShape(budget.selector, [&](const cluster::Shape& shape) {
    allowed -= std::ranges::count_if(shape.pods, [&](const Pod* pod) {
      return !pod->finished() && pod->evict_effect != 0 && !pod->deletion_time && Covers(budget, *pod);
    });
  });
  status.disruptions_allowed = std::max<int64_t>(allowed, 0);
  return status;
}

std::vector<bool> Budgets::Violations(std::span<const Pod* const> pods) const {
  std::vector<bool> violations(pods.size());
  for (const Budget& budget : budgets_) {
    // Preemption, unlike eviction, reads an empty selector as matching nothing.
    if (budget.selector.labels.matches_everything()) continue;
    int spent = 0;
    for (size_t i = 0; i < pods.size(); ++i) {
      if (pods[i]->evict_effect != 0 || pods[i]->shape->labels.empty() || !Covers(budget, *pods[i])) continue;
      if (++spent > StatusOf(budget).disruptions_allowed) violations[i] = true;
    }
  }
  return violations;
}

std::string Budgets::Objection(const Pod& pod) const {
  if (!IsServing(pod) || (pod.unready && pod.phase == fb::PodPhase::Pending)) return {};
  const Budget* covering = nullptr;
  for (const Budget& budget : budgets_) {
    if (!Covers(budget, pod)) continue;
    if (covering != nullptr) {
      return Cat("evicting ", pod.key,
                 " is refused, since it has more than one PodDisruptionBudget: ", covering->object->name(), " and ",
                 budget.object->name());
    }
    covering = &budget;
  }
  if (covering == nullptr) return {};
  const BudgetStatus& status = StatusOf(*covering);
  if (pod.unready) {
    // It spends nothing. But it may be about to recover, so by default it stays while the rest are too few.
    const auto policy = covering->object->body<fb::PodDisruptionBudget>().unhealthy_pod_eviction_policy();
    if (policy == fb::UnhealthyPodEvictionPolicy::AlwaysAllow) return {};
    if (status.desired_healthy > 0 && status.current_healthy >= status.desired_healthy) return {};
  }
  if (status.disruptions_allowed > 0) return {};
  const bool uncounted = status.expected_pods == 0 && !UsesGivenStatus(*covering);
  return Cat("evicting ", pod.key, " would violate PodDisruptionBudget ", covering->object->name(),
             uncounted ? ", which needs a whole number as minAvailable unless its pods' workloads have replicas" : "");
}

void Budgets::Spend(const Pod& pod) {
  for (const Budget& budget : budgets_) {
    if (!IsHealthy(pod) || !Covers(budget, pod)) continue;
    --StatusOf(budget).disruptions_allowed;
    --StatusOf(budget).current_healthy;
  }
}

}  // namespace berth::preemption
