#include "engine/controllers/rebalance/movable.h"

#include "engine/controllers/workloads/keeper.h"

namespace berth::rebalance {
namespace {

using schema::Json;

// That of system-cluster-critical.
constexpr int32_t kCriticalPriority = 2'000'000'000;

// In the words of the descheduler, Karpenter and the cluster autoscaler.
bool AsksToStay(const cluster::Shape& shape) {
  const FlatLabels* annotations = shape.record().annotations();
  return FindLabel(annotations, "descheduler.alpha.kubernetes.io/prefer-no-eviction") ||
         FindLabel(annotations, "karpenter.sh/do-not-disrupt") == "true" ||
         FindLabel(annotations, "cluster-autoscaler.kubernetes.io/safe-to-evict") == "false";
}

// Null if it cannot be read.
Json SpecOf(const state::State& state, const std::string& key) {
  return Json::Parse(state.cluster().manifests().Read(key).value_or("null")).value_or(Json()).At("spec");
}

bool HasMember(const Json& object, std::string_view name) {
  return std::ranges::count(object.members(), name, &Json::Member::first) > 0;
}

}  // namespace

std::string WorkloadKeyOf(const cluster::Catalog& catalog, const cluster::Shape& shape) {
  if (shape.record().owner() == nullptr) return {};
  std::string key = workloads::OwnerKeyOf(shape);
  if (std::string over = workloads::DeploymentOver(catalog, key); !over.empty()) key = std::move(over);
  return workloads::FindWorkload(catalog, key) != nullptr ? key : "";
}

bool IsAvailable(const state::State& state, const Pod& pod) {
  return cluster::IsReady(pod) && !pod.terminating() && !state.notes().Find(workloads::kWarmingUp, pod.key);
}

preemption::Budgets BudgetsForMoves(const state::State& state) {
  using Source = preemption::Budgets::Source;
  return {state.cluster(), state.settings().budget_controller ? Source::kSpec : Source::kStatus};
}

Allowances::Allowances(const state::State& state) : state_(&state), budgets_(BudgetsForMoves(state)) {}

Allowances::Workload Allowances::Survey(const std::string& key) const {
  const std::string_view kind = SplitKey(key).first;
  if (key.empty() || kind == "DaemonSet" || kind == "Job") return {};
  const StoredObject& object = *state_->catalog().Find(key);
  const auto& spec = object.body<fb::Workload>();
  std::vector<const Pod*> pods = workloads::Household(state_->cluster(), object, true).Gather();
  std::erase_if(pods, [](const Pod* pod) { return pod->finished(); });

  const std::string_view label = workloads::RevisionLabelOf(kind);
  const auto revision = [&](const Pod* pod) { return FindLabel(pod->shape->record().labels(), label); };
  Workload workload{.replicas = spec.replicas().value_or(1)};
  workload.settled = !spec.paused() && !spec.on_delete() && std::ssize(pods) == workload.replicas &&
                     std::ranges::all_of(pods, [&](const Pod* pod) {
                       return IsAvailable(*state_, *pod) && revision(pod) == revision(pods.front());
                     });
  const fb::RolloutPolicy& rollout = OrEmpty(spec.rollout());
  if (kind == "Deployment" && !rollout.recreate()) {
    workload.max_surge = workloads::ShareOf(rollout.max_surge(), {25, true}, workload.replicas, true);
  } else if (kind != "Deployment" && kind != "StatefulSet") {
    workload.max_surge = 1;
  }
  return workload;
}

Allowances::Workload& Allowances::Of(const Pod& pod) const {
  const std::string key = WorkloadKeyOf(state_->catalog(), *pod.shape);
  const auto known = workloads_.find(key);
  return known != workloads_.end() ? known->second : workloads_[key] = Survey(key);
}

bool Allowances::IsMovable(const Pod& pod) const {
  const cluster::Shape& shape = *pod.shape;
  return pod.group == nullptr && pod.priority() < kCriticalPriority && pod.node != nullptr && pod.node->exists() &&
         shape.spec().resize() == fb::Resize::None && !AsksToStay(shape) && IsAvailable(*state_, pod) &&
         state_->devices().ClaimsOf(pod).empty() && !state_->devices().ServesAny(shape) &&
         state_->framework().ProfileOf(shape) != nullptr && Of(pod).settled;
}

bool Allowances::HasLocalData(const Pod& pod) const {
  if (!pod.shape->has_volumes()) return false;
  const Json spec = SpecOf(*state_, Cat("Pod/", pod.key));
  // A volume that names no source is an emptyDir.
  bool local = spec.is_null() || std::ranges::any_of(spec.At("volumes").items(), [](const Json& volume) {
                 return volume.members().size() < 2 || HasMember(volume, "emptyDir") || HasMember(volume, "hostPath") ||
                        HasMember(volume, "ephemeral");
               });
  cluster::ForEachClaimKey(pod, [&](const std::string& key) {
    const volumes::Claim* claim = state_->volumes().FindClaim(key);
    const Json volume = claim != nullptr ? SpecOf(*state_, Cat("PersistentVolume//", claim->volume_name())) : Json();
    local |= volume.is_null() || HasMember(volume, "hostPath") || HasMember(volume, "local");
  });
  return local;
}

bool Allowances::MayStartFirst(const Pod& pod) const {
  const Workload& workload = Of(pod);
  return workload.moves < workload.max_surge && budgets_.AllowsOnceReplaced(pod);
}

// The only pod of a workload is never stopped for the sake of balance.
bool Allowances::MayStopFirst(const Pod& pod) const {
  const Workload& workload = Of(pod);
  return workload.moves == 0 && workload.replicas > 1 && budgets_.Objection(pod).empty();
}

void Allowances::Spend(const Pod& pod, bool starts_first) {
  Workload& workload = Of(pod);
  ++workload.moves;
  if (starts_first) return;
  workload.max_surge = 0;
  budgets_.Spend(pod);
}

}  // namespace berth::rebalance
