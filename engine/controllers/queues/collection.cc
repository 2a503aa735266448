#include "engine/controllers/queues/collection.h"

#include "engine/framework/attempt.h"
#include "engine/gang/planner.h"

namespace berth::queues {
namespace {

constexpr int64_t kStarvationMs = 600'000;
constexpr int kMostLookedAt = 64;

bool WillEnd(const Pod& pod, bool finite) {
  if (pod.shape->IsOwnedBy("DaemonSet")) return false;
  const fb::RestartPolicy policy = pod.shape->spec().restart_policy();
  return !finite || pod.terminating() || policy == fb::RestartPolicy::Never || policy == fb::RestartPolicy::OnFailure;
}

bool CouldHaveQuota(const Applicant& applicant, bool finite) {
  if (applicant.fixed_shortage) return false;
  shares::Accounts& accounts = applicant.site.accounts();
  const shares::Tree& tree = applicant.site.tree();
  for (QueueId at = applicant.queue; at != shares::kSite; at = tree[at].parent) {
    if (!std::ranges::equal(applicant.need, tree[at].limit, std::less_equal())) return false;
  }
  Supposition supposition(accounts);
  supposition.Add(applicant.queue, applicant.promised, -1);
  const auto allowed = [&] { return !accounts.LastingShortageOf(applicant.queue, applicant.need); };
  for (QueueId queue = shares::kStrays; queue < tree.size() && !allowed(); ++queue) {
    for (const auto& [place, pod] : accounts.placed(queue)) {
      if (!pod->terminating() && WillEnd(*pod, finite)) supposition.Add(queue, accounts.Find(*pod)->amounts, -1);
    }
  }
  return allowed();
}

// The node that it is nominated for already; or else the one that lacks the least of what it asks for.
const NodeInfo* NodeToWaitAt(const State& state, const Pod& pod, bool finite) {
  cluster::Cluster& cluster = state.cluster();
  framework::Attempt attempt(state.framework(), pod);
  if (const std::optional<cluster::NodeSet> domain = gang::DomainOf(cluster, pod)) attempt.ConfineTo(*domain);
  const auto will_fit = [&](const NodeInfo& node) {
    const framework::Status status = attempt.StatusOf(node);
    if (!LeavingMayHelp(status)) return status.ok();
    cluster::Trial trial(cluster, &attempt);
    for (const Pod* other : cluster::PodsOn(node)) {
      if (WillEnd(*other, finite)) trial.Unplace(*other);
    }
    return attempt.Check(node).ok();
  };
  if (pod.nominated != nullptr && pod.nominated->exists() && will_fit(*pod.nominated)) return pod.nominated;

  const cluster::RequestList needed = attempt.profile().RoomNeeded(*pod.shape);
  std::vector<std::pair<double, cluster::Slot>> lacks;
  for (const cluster::Slot slot : cluster.nodes().all()) {
    double lack = 0;
    bool large_enough = true;
    for (const cluster::Request& request : needed) {
      const NodeInfo::Resource& resource = cluster.nodes().at(slot).resource(request.resource);
      large_enough &= resource.allocatable >= request.amount;
      const auto lacking = static_cast<double>(resource.requested + request.amount - resource.allocatable);
      lack = std::max(lack, lacking / static_cast<double>(request.amount));
    }
    if (large_enough) lacks.emplace_back(lack, slot);
  }
  std::ranges::sort(lacks);
  for (const auto& [lack, slot] : lacks) {
    if (will_fit(cluster.nodes().at(slot))) return &cluster.nodes().at(slot);
  }
  return nullptr;
}

}  // namespace

std::vector<const Pod*> FindOvertaken(const State& state, const Pod& pod) {
  const shares::Backlog& backlog = state.shares()->backlog();
  const shares::Accounts& accounts = state.shares()->accounts();
  const int64_t starved_before_ms = state.Now(state::Clock::kHold) - kStarvationMs;
  if (!backlog.has_parked() || starved_before_ms < 0 || pod.share == shares::kStrays) return {};
  const shares::Charge own = accounts.Assess(pod, true);
  std::vector<const Pod*> overtaken;
  int looks_left = 0;
  const auto look_in = [&](QueueId queue) {
    backlog.line(queue).parked.ForEachWith(
        [](const Amounts&) { return true; },
        [&](const Pod& other) {
          if (other.priority() < pod.priority() || (queue == pod.share && !shares::ByRank()(&other, &pod)))
            return false;
          const bool starved = other.entry->share_wait != fb::ShareWait::None && other.nominated == nullptr &&
                               *other.entry->waiting_since_ms <= starved_before_ms;
          const bool larger = (other.group != nullptr && pod.group == nullptr) ||
                              !std::ranges::equal(accounts.Find(other)->amounts, own.amounts, std::less_equal());
          if (starved && larger) overtaken.push_back(&other);
          return --looks_left > 0;
        });
  };
  looks_left = kMostLookedAt;
  if (pod.share != shares::kSite) look_in(pod.share);
  looks_left = kMostLookedAt;
  backlog.FindIn(shares::kParked, [&](QueueId queue) {
    if (--looks_left <= 0 || (pod.share != shares::kSite && !backlog.Precedes(queue, pod.share))) return &pod;
    look_in(queue);
    return static_cast<const Pod*>(nullptr);
  });
  std::ranges::sort(overtaken, {},
                    [](const Pod* each) { return std::pair(*each->entry->waiting_since_ms, each->arrival); });
  return overtaken;
}

std::vector<framework::Seat> PlanCollection(const State& state, const Applicant& applicant, bool finite) {
  if (!CouldHaveQuota(applicant, finite)) return {};
  if (applicant.gang) return gang::PlanCollection(state.framework(), applicant.gang->Minimum());
  const NodeInfo* node = NodeToWaitAt(state, *applicant.pods.front(), finite);
  if (node == nullptr) return {};
  return {{applicant.pods.front(), node}};
}

}  // namespace berth::queues
