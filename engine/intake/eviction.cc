#include "engine/intake/eviction.h"

#include "engine/framework/attempt.h"
#include "engine/preemption/budgets.h"
#include "schema/base/status_macros.h"

namespace berth::intake {
namespace {

using preemption::Budgets;

Budgets BudgetsForEviction(const state::State& state) {
  return {state.cluster(), state.settings().budget_controller ? Budgets::Source::kSpec : Budgets::Source::kStatus};
}

// The pod, and the rest of a gang that must be disrupted together.
std::vector<const Pod*> EvictedWith(const state::State& state, const Pod& pod) {
  std::vector<const Pod*> pods = {&pod};
  AddThoseThatGoTogether(state.catalog(), pods);
  return pods;
}

// Spends from the budgets for all of the pods, or says why not and spends nothing.
std::string SpendFor(Budgets& budgets, const std::vector<const Pod*>& pods) {
  Budgets after = budgets;
  for (const Pod* pod : pods) {
    if (std::string objection = after.Objection(*pod); !objection.empty()) return objection;
    after.Spend(*pod);
  }
  budgets = std::move(after);
  return {};
}

bool BelongsToItsNode(const Pod& pod) {
  return pod.shape->IsOwnedBy("DaemonSet") ||
         FindLabel(pod.shape->record().annotations(), "kubernetes.io/config.mirror");
}

// What evicting the pod would destroy for good, unless the options allow it; or empty.
absl::StatusOr<std::string> LossFrom(const state::State& state, const Pod& pod, const DrainOptions& options) {
  // Any other only goes back to the queue.
  if (!pod.may_be_running() || pod.terminating()) return "";
  if (!options.force && pod.shape->record().owner() == nullptr) {
    return Cat(pod.key, " has no controller, so nothing would make it again; use --force");
  }
  if (options.delete_emptydir_data || !pod.shape->has_volumes()) return "";
  BERTH_ASSIGN_OR_RETURN(const std::string text, state.cluster().manifests().Read(Cat("Pod/", pod.key)));
  BERTH_ASSIGN_OR_RETURN(const schema::Json manifest, schema::Json::Parse(text));
  for (const schema::Json& volume : manifest.At("spec").At("volumes").items()) {
    // A volume that names no source is an emptyDir too.
    const bool has_source = std::ranges::any_of(volume.members(), [](const schema::Json::Member& member) {
      return member.first != "name" && member.first != "emptyDir" && !member.second.is_null();
    });
    if (has_source) continue;
    return Cat(pod.key, " would lose the data in its emptyDir volume ", volume.At("name").text(),
               "; use --delete-emptydir-data");
  }
  return "";
}

// Tries each of the pods that will be replaced on the other nodes, with those before it in their new places.
std::vector<DrainResult::Blocked> Stranded(const state::State& state, std::vector<const Pod*> pods) {
  framework::Framework& framework = state.framework();
  std::erase_if(pods, [&](const Pod* pod) {
    return pod->node == nullptr || pod->shape->record().owner() == nullptr || !framework.ProfileOf(*pod->shape);
  });
  std::ranges::stable_sort(pods, std::greater<>(), &Pod::priority);
  const cluster::Slot sample_start = framework.sample_start;
  std::vector<DrainResult::Blocked> stranded;
  cluster::Trial trial(state.cluster());
  for (const Pod* pod : pods) trial.Unplace(*pod);
  for (const Pod* pod : pods) {
    const cluster::NodeInfo* node = nullptr;
    cluster::Reservation reservation;
    {
      framework::Attempt attempt(framework, *pod);
      node = attempt.FindNode();
      if (node != nullptr && attempt.device_claims() != nullptr) reservation = attempt.ReservationOn(*node);
      if (node == nullptr && attempt.error().empty())
        stranded.push_back({state::RefOf(*pod), attempt.FitMessage(attempt.Diagnose())});
    }
    if (node != nullptr) trial.Place(*pod, *node, std::move(reservation));
  }
  framework.sample_start = sample_start;
  return stranded;
}

}  // namespace

absl::Status CheckEvictions(const state::State& state, std::span<const Pod* const> evicted,
                            std::span<const Pod* const> unavailable) {
  std::set<const Pod*> counted;
  std::vector<const Pod*> pods;
  for (const Pod* pod : evicted) {
    if (!pod->may_be_running() || counted.contains(pod)) continue;
    std::ranges::copy_if(EvictedWith(state, *pod), std::back_inserter(pods),
                         [&](const Pod* each) { return counted.insert(each).second; });
  }
  Budgets budgets = BudgetsForEviction(state);
  for (const Pod* pod : unavailable) {
    if (counted.insert(pod).second) budgets.Spend(*pod);
  }
  const std::string refusal = SpendFor(budgets, pods);
  return refusal.empty() ? absl::OkStatus() : absl::AbortedError(refusal);
}

void EvictRegardless(const state::State& state, lifecycle::Lifecycle& lifecycle, const Pod& pod) {
  if (!pod.may_be_running()) return lifecycle.Remove(pod, "evicted");
  for (const Pod* each : EvictedWith(state, pod)) lifecycle.Evict(*each, fb::EvictReason::Requested);
}

absl::Status Evict(const state::State& state, lifecycle::Lifecycle& lifecycle, const Pod& pod) {
  BERTH_RETURN_IF_ERROR(CheckEvictions(state, std::array{&pod}));
  EvictRegardless(state, lifecycle, pod);
  return absl::OkStatus();
}

absl::StatusOr<DrainResult> Drain(const state::State& state, lifecycle::Lifecycle& lifecycle, Intake& intake,
                                  std::string_view node, const DrainOptions& options) {
  // First whatever can fail, so that an error changes nothing.
  std::map<const Pod*, std::string, cluster::ByArrival> losses;
  if (const cluster::NodeInfo* found = state.cluster().nodes().Find(node)) {
    for (const Pod* resident : found->pods) {
      if (BelongsToItsNode(*resident)) continue;
      std::string& loss = losses[resident];
      for (const Pod* pod : EvictedWith(state, *resident)) {
        if (!loss.empty()) break;
        BERTH_ASSIGN_OR_RETURN(loss, LossFrom(state, *pod, options));
      }
    }
  }
  BERTH_RETURN_IF_ERROR(intake.Cordon(node, true, options.by));

  Budgets budgets = BudgetsForEviction(state);
  DrainResult result;
  std::vector<const Pod*> evicting;
  for (const auto& [pod, loss] : losses) {
    if (pod->node == nullptr) continue;
    const std::vector<const Pod*> pods = pod->terminating() ? std::vector<const Pod*>() : EvictedWith(state, *pod);
    if (std::string cause = loss.empty() || pods.empty() ? SpendFor(budgets, pods) : loss; !cause.empty()) {
      result.blocked.push_back({state::RefOf(*pod), std::move(cause)});
      continue;
    }
    for (const Pod* each : pods) lifecycle.Evict(*each, fb::EvictReason::Drained);
    result.evicting.push_back(state::RefOf(*pod));
    evicting.push_back(pod);
  }
  result.stranded = Stranded(state, std::move(evicting));
  return result;
}

}  // namespace berth::intake
