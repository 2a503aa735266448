#include "engine/preemption/budgets.h"

#include <map>

namespace berth::preemption {
namespace {

int64_t Resolve(const fb::IntOrPercent& amount, int64_t total) {
  return amount.percent() ? (amount.value() * total + 99) / 100 : amount.value();
}

bool IsServing(const Pod& pod) { return pod.bound() && !pod.finished() && !pod.terminating(); }
bool IsHealthy(const Pod& pod) { return IsServing(pod) && cluster::IsReady(pod); }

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

BudgetStatus ComputeStatus(cluster::Cluster& cluster, const cluster::Selecting& budget) {
  BudgetStatus status;
  int64_t pods = 0;
  std::map<const StoredObject*, int64_t> replicas;
  cluster.counters().ForEachShape(budget.selector, [&](const cluster::Shape& shape) {
    pods += std::ssize(shape.pods);
    status.current_healthy += std::ranges::count_if(shape.pods, [](const Pod* pod) { return IsHealthy(*pod); });
    if (shape.pods.empty() || shape.record().owner() == nullptr) return;
    const StoredObject* owner = ScaledOwnerOf(cluster.catalog(), shape);
    replicas[owner] = owner == nullptr ? 0 : owner->body<fb::Workload>().replicas().value_or(1);
  });

  const auto& spec = budget.object.body<fb::PodDisruptionBudget>();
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

bool Budgets::UsesGivenStatus(const Budget& budget) const {
  return source_ == Source::kStatus ||
         (source_ == Source::kStatusOrSpec && budget.object.body<fb::PodDisruptionBudget>().disruptions_allowed());
}

bool Budgets::IsDisrupted(const Budget& budget, const Pod& pod) const {
  if (!UsesGivenStatus(budget)) return false;
  const auto& disrupted = Each(budget.object.body<fb::PodDisruptionBudget>().disrupted_pods());
  return std::any_of(disrupted.begin(), disrupted.end(), [&](const auto* name) { return View(name) == pod.name(); });
}

BudgetStatus& Budgets::StatusOf(const Budget& budget) const {
  if (const auto known = statuses_.find(&budget); known != statuses_.end()) return known->second;
  BudgetStatus& status = statuses_[&budget] = ComputeStatus(*cluster_, budget);
  if (!UsesGivenStatus(budget)) return status;
  // Whoever wrote the status has not heard of the evictions that are only asked for.
  int64_t allowed = budget.object.body<fb::PodDisruptionBudget>().disruptions_allowed().value_or(0);
  cluster_->counters().ForEachShape(budget.selector, [&](const cluster::Shape& shape) {
    allowed -= std::ranges::count_if(shape.pods, [&](const Pod* pod) {
      return !pod->finished() && pod->evict_effect != 0 && !pod->deletion_time && !IsDisrupted(budget, *pod);
    });
  });
  status.disruptions_allowed = std::max<int64_t>(allowed, 0);
  return status;
}

int64_t Budgets::CountUnprotected(std::span<const Pod* const> pods) const {
  const cluster::Shape* shape = nullptr;
  absl::InlinedVector<const Budget*, 2> selecting;
  return std::ranges::count_if(pods, [&](const Pod* pod) {
    if (pod->evict_effect != 0 || pod->shape->labels.empty()) return true;
    if (std::exchange(shape, pod->shape.get()) != pod->shape.get()) selecting = cluster_->budgets().Of(*shape);
    return std::ranges::all_of(selecting, [&](const Budget* budget) {
      return budget->selector.labels.matches_everything() || StatusOf(*budget).disruptions_allowed > 0 ||
             IsDisrupted(*budget, *pod);
    });
  });
}

std::vector<bool> Budgets::Violations(std::span<const Pod* const> pods) const {
  std::vector<bool> violations(pods.size());
  if (empty()) return violations;
  std::unordered_map<const Budget*, int> spent;
  const cluster::Shape* shape = nullptr;
  absl::InlinedVector<const Budget*, 2> selecting;
  for (size_t i = 0; i < pods.size(); ++i) {
    const Pod& pod = *pods[i];
    if (pod.evict_effect != 0 || pod.shape->labels.empty()) continue;
    if (std::exchange(shape, pod.shape.get()) != pod.shape.get()) selecting = cluster_->budgets().Of(*shape);
    for (const Budget* budget : selecting) {
      // Preemption, unlike eviction, reads an empty selector as matching nothing.
      if (budget->selector.labels.matches_everything() || IsDisrupted(*budget, pod)) continue;
      if (++spent[budget] > StatusOf(*budget).disruptions_allowed) violations[i] = true;
    }
  }
  return violations;
}

std::string Budgets::Objection(const Pod& pod) const {
  if (!IsServing(pod) || (pod.unready && pod.phase == fb::PodPhase::Pending)) return {};
  const Budget* covering = nullptr;
  for (const Budget* budget : cluster_->budgets().Of(*pod.shape)) {
    if (IsDisrupted(*budget, pod)) continue;
    if (covering != nullptr) {
      return Cat("evicting ", pod.key,
                 " is refused, since it has more than one PodDisruptionBudget: ", covering->object.name(), " and ",
                 budget->object.name());
    }
    covering = budget;
  }
  if (covering == nullptr) return {};
  const BudgetStatus& status = StatusOf(*covering);
  if (!IsHealthy(pod)) {
    // It spends nothing. But it may be about to recover, so by default it stays while the rest are too few.
    const auto policy = covering->object.body<fb::PodDisruptionBudget>().unhealthy_pod_eviction_policy();
    if (policy == fb::UnhealthyPodEvictionPolicy::AlwaysAllow) return {};
    if (status.desired_healthy > 0 && status.current_healthy >= status.desired_healthy) return {};
  }
  if (status.disruptions_allowed > 0) return {};
  const bool uncounted = status.expected_pods == 0 && !UsesGivenStatus(*covering);
  return Cat("evicting ", pod.key, " would violate PodDisruptionBudget ", covering->object.name(),
             uncounted ? ", which needs a whole number as minAvailable unless its pods' workloads have replicas" : "");
}

bool Budgets::AllowsOnceReplaced(const Pod& pod) const {
  const auto covering = cluster_->budgets().Of(*pod.shape);
  if (covering.size() != 1) return covering.empty();
  const BudgetStatus& status = StatusOf(*covering.front());
  if (UsesGivenStatus(*covering.front())) return status.disruptions_allowed > 0;
  return status.expected_pods > 0 && status.current_healthy >= status.desired_healthy;
}

void Budgets::Spend(const Pod& pod) {
  for (const Budget* budget : cluster_->budgets().Of(*pod.shape)) {
    if (!IsHealthy(pod) || IsDisrupted(*budget, pod)) continue;
    --StatusOf(*budget).disruptions_allowed;
    --StatusOf(*budget).current_healthy;
  }
}

}  // namespace berth::preemption
