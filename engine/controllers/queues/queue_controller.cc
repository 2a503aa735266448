#include "engine/controllers/queues/queue_controller.h"

#include "engine/controllers/queues/collection.h"
#include "engine/framework/attempt.h"
#include "engine/preemption/preemptor.h"
#include "engine/state/needs.h"

namespace berth::queues {
namespace {

using fb::NominationCause;

// When it fires, a pod that is collecting room gives up unless the pods in its way are sure to end.
constexpr state::TimerKind kCollecting{{"queue-collecting"}, state::Clock::kHold};
constexpr std::string_view kOnlyCollector = "site";
constexpr int64_t kCollectionReviewMs = 3'600'000;
constexpr int64_t kSparedMs = 3'600'000;

// Whatever could bring a nominated pod's room, or spoil it.
constexpr cluster::Events kNomineeEvents =
    cluster::kNodeChanged | cluster::kRoomFreed | cluster::kLayoutChanged | cluster::kCountedPodChanged;

bool ServesBackoff(const Pod* pod) { return pod->queue == fb::QueueName::Backoff && pod->entry->serves_backoff; }

// Those that wait when the applicant does. Members of subgroups that it can do without are tried by themselves.
cluster::Cluster::PodsByArrival WaitersOf(const Applicant& applicant) {
  cluster::Cluster::PodsByArrival pods(applicant.pods.begin(), applicant.pods.end());
  if (!applicant.gang) return pods;
  for (const gang::Member& member : applicant.gang->waiting()) {
    if (!member.commits_to || member.pod->nominated != nullptr) pods.insert(member.pod);
  }
  return pods;
}

}  // namespace

QueueController::QueueController(controllers::Wiring& wiring, controllers::GangController& gangs, Metrics& metrics,
                                 std::function<bool(const Pod&)> would_fail_again)
    : Controller(wiring), gangs_(gangs), metrics_(metrics), would_fail_again_(std::move(would_fail_again)) {
  actions_.pods().AddObserver(*this);
  wiring.OnTimer(kCollecting, [this](const std::string&) { ReviewCollection(); });
  wiring.OnTimer(kSpared, [this](const std::string&) {
    if (state_.shares() != nullptr) state_.shares()->backlog().NoteHope();
  });
}

void QueueController::Reconcile(const state::Changes& changes) {
  shares::Shares* site = state_.shares();
  if (site == nullptr) return;
  site->backlog().NoteHope();
  for (const QueueId queue : site->TakeChanged()) {
    if (!site->tree()[queue].key.empty()) actions_.StatusChanged(site->tree()[queue].key);
  }
  if (!changes.queues) return;
  for (QueueId queue = shares::kSite; queue < site->tree().size(); ++queue) {
    if (!site->tree()[queue].key.empty()) actions_.StatusChanged(site->tree()[queue].key);
  }
  // The quota that is kept for them may no longer be there.
  const auto holds_room = [](const Pod& pod) { return pod.share != shares::kSite && pod.nominated != nullptr; };
  for (const Pod* pod : state_.cluster().PodsWhere(holds_room)) actions_.pods().Wake(*pod);
}

const Pod* QueueController::Next(const Pod* other) const {
  shares::Shares& site = *state_.shares();
  const int64_t now_ms = state_.header().wall_ms;
  if (site.accounts().NextRipening(std::exchange(looked_ms_, now_ms)).value_or(INT64_MAX) <= now_ms)
    site.backlog().NoteHope();
  const Pod* pod = Picker(state_, *this).Next();
  return pod == nullptr || (other != nullptr && shares::ByRank()(other, pod)) ? other : pod;
}

std::optional<int64_t> QueueController::IdleMs() const {
  const int64_t now_ms = state_.header().wall_ms;
  const std::optional<int64_t> due_ms = state_.shares()->accounts().NextRipening(now_ms);
  return due_ms && state_.shares()->backlog().has_parked() ? std::optional(*due_ms - now_ms) : std::nullopt;
}

bool QueueController::FitsNow(const Applicant& applicant) const {
  const cluster::Slot sample_start = state_.framework().sample_start;
  bool fits = false;
  if (applicant.gang) {
    fits = gangs_.Plan(*applicant.gang).kind == gang::Plan::Kind::kPlace;
  } else {
    framework::Attempt attempt(state_.framework(), *applicant.pods.front());
    if (const auto domain = gang::DomainOf(state_.cluster(), attempt.pod())) attempt.ConfineTo(*domain);
    fits = attempt.FindNode() != nullptr;
  }
  state_.framework().sample_start = sample_start;
  return fits;
}

std::optional<Claim> QueueController::ClaimOf(const Applicant& applicant, bool short_of_quota) const {
  const bool preempts_outside = !short_of_quota && std::ranges::any_of(applicant.pods, [](const Pod* pod) {
    return pod->nomination_cause == NominationCause::Preemption && preemption::AwaitsVictims(*pod);
  });
  if (preempts_outside || std::ranges::any_of(applicant.pods, ServesBackoff)) return std::nullopt;
  std::optional<Claim> claim = PlanClaim(state_, applicant, short_of_quota);
  if (!claim) claim = PlanClaimFromCollector(state_, applicant);
  // A gang's own search is more thorough than that for a claim.
  if (claim && !short_of_quota && (applicant.gang || !claim->displaced.empty()) && FitsNow(applicant)) claim.reset();
  return claim;
}

QueueController::Ruling QueueController::Rule(const Applicant& applicant) const {
  if (!applicant.obstacle.empty()) return {Ruling::kWaitForQuota, applicant.obstacle};
  if (applicant.queue == shares::kSite || (applicant.gang && !applicant.gang->Obstacle().empty())) return {};
  const std::optional<shares::Shortage> shortage = applicant.Shortage();
  if (std::optional<Claim> claim = ClaimOf(applicant, shortage.has_value())) {
    const std::string title = applicant.site.tree()[applicant.queue].Title();
    return {Ruling::kClaim, Cat("waiting for other pods to leave the room that ", title, " has taken for it"),
            *std::move(claim)};
  }
  if (applicant.IsNominated(NominationCause::Overtaken) && (shortage || !FitsNow(applicant))) {
    if (std::vector<framework::Seat> seats = PlanCollection(state_, applicant, false); !seats.empty())
      return {Ruling::kCollect, "collecting room, since smaller pods kept overtaking it", {std::move(seats)}};
  }
  return shortage ? Ruling{Ruling::kWaitForQuota, Describe(applicant, *shortage)} : Ruling();
}

bool QueueController::WouldClaim(const Pod& pod) const {
  if (state_.framework().PreEnqueue(pod)) return false;
  const Applicant applicant = ApplicantOf(pod);
  // A spare member waits for the claim that its gang has made.
  return applicant.obstacle.empty() && !applicant.IsNominated(NominationCause::Reclaim) &&
         (!applicant.gang || applicant.gang->Obstacle().empty()) &&
         ClaimOf(applicant, applicant.Shortage().has_value());
}

void QueueController::Try(const Pod& pod, absl::FunctionRef<void()> attempt) {
  const Applicant applicant = ApplicantOf(pod);
  const Ruling ruling = Rule(applicant);
  if (ruling.kind == Ruling::kProceed) return Proceed(pod, applicant, attempt);
  if (applicant.gang) gangs_.StopWaitingForRoom(applicant.gang->key());
  if (ruling.kind != Ruling::kWaitForQuota) return Hold(applicant, ruling);

  ++metrics_.attempts_unschedulable;
  for (const Pod* each : WaitersOf(applicant)) {
    // The room of a refused member is for the gangs' controller to let go.
    if (each->nomination_cause != NominationCause::Gang) actions_.pods().ClearNomination(*each);
    if (applicant.divided) {
      actions_.pods().ParkUntried(*each, ruling.message, cluster::kGroupChanged | cluster::kPoliciesChanged);
    } else if (!ServesBackoff(each)) {
      actions_.pods().ParkForQuota(*each, ruling.message);
    }
  }
}

void QueueController::Proceed(const Pod& pod, const Applicant& applicant, absl::FunctionRef<void()> attempt) {
  const std::vector<const Pod*> overtaken = FindOvertaken(state_, pod);
  const bool collected = applicant.IsNominated(NominationCause::Overtaken);
  const cluster::Cluster::PodsByArrival waiters = WaitersOf(applicant);
  attempt();
  bool started = false;
  for (const Pod* each : waiters) {
    started |= each->assumed != nullptr;
    if (collected && each->assumed != nullptr) actions_.SetTimer(kSpared, each->key, kSparedMs);
    if (each->nomination_cause == NominationCause::Reclaim || each->nomination_cause == NominationCause::Overtaken)
      actions_.pods().ClearNomination(*each);
  }
  if (collected) actions_.CancelTimer(kCollecting, kOnlyCollector);
  if (pod.asks_for_room)
    state_.shares()->backlog().NoteNoRoom(pod, *state::NeedOf(state_.framework(), state_.settings(), pod));
  if (started && !overtaken.empty()) StartCollecting(overtaken);
}

void QueueController::Hold(const Applicant& applicant, const Ruling& ruling) {
  const Claim& claim = ruling.claim;
  const cluster::Cluster::PodsByArrival waiters = WaitersOf(applicant);
  ++metrics_.attempts_unschedulable;
  metrics_.preemption_attempts += claim.victims.empty() ? 0 : 1;
  metrics_.preemption_victims += claim.victims.size();
  for (const Pod* pod : claim.displaced) {
    actions_.pods().ClearNomination(*pod);
    actions_.pods().WaitAnew(*pod);
  }
  for (const Pod* pod : waiters) {
    if (std::ranges::count(claim.seats, pod, &framework::Seat::pod) == 0) actions_.pods().ClearNomination(*pod);
  }
  for (const framework::Seat& seat : claim.seats)
    actions_.pods().Nominate(seat,
                             ruling.kind == Ruling::kClaim ? NominationCause::Reclaim : NominationCause::Overtaken);
  // Parked first: a victim that the host has not heard of goes at once, and its room must wake the claimant.
  const bool short_of_quota = ApplicantOf(*applicant.pods.front()).Shortage().has_value();
  for (const Pod* pod : waiters) {
    const cluster::Events events = pod->nominated != nullptr ? kNomineeEvents : 0;
    if (short_of_quota) {
      actions_.pods().ParkForQuota(*pod, ruling.message, events & cluster::kLayoutChanged);
    } else {
      actions_.pods().Park(*pod, ruling.message, events | (pod->group != nullptr ? cluster::kGroupChanged : 0));
    }
  }
  for (const Pod* victim : claim.victims)
    actions_.pods().Evict(*victim, fb::EvictReason::Preempted, claim.seats.front().pod);
  if (!claim.displaced.empty()) actions_.pods().Wake(*claim.seats.front().pod);
}

std::vector<const Pod*> QueueController::Nominees(NominationCause cause) const {
  std::vector<const Pod*> pods;
  for (const Pod* pod : state_.shares()->accounts().promised()) {
    if (pod->nomination_cause == cause) pods.push_back(pod);
  }
  return pods;
}

// One collects at a time. Two could each hold a part of what the other needs.
void QueueController::StartCollecting(const std::vector<const Pod*>& overtaken) {
  if (!Nominees(NominationCause::Overtaken).empty()) return;
  std::set<const void*> asked;
  for (const Pod* pod : overtaken) {
    const void* likeness = pod->group != nullptr ? static_cast<const void*>(pod->group) : pod->shape.get();
    if (pod->queue != fb::QueueName::Unschedulable || !asked.insert(likeness).second) continue;
    const Applicant applicant = ApplicantOf(*pod);
    if (!applicant.obstacle.empty()) continue;
    // A gang that lacks room, and not quota, collects by its own rules.
    if (applicant.gang && (pod->entry->share_wait != fb::ShareWait::Quota || !applicant.gang->Obstacle().empty()))
      continue;
    std::vector<framework::Seat> seats = PlanCollection(state_, applicant, true);
    if (seats.empty()) seats = PlanCollection(state_, applicant, false);
    if (seats.empty()) continue;
    for (const framework::Seat& seat : seats) {
      actions_.pods().Nominate(seat, NominationCause::Overtaken);
      actions_.pods().Wake(*seat.pod);
    }
    return actions_.SetTimer(kCollecting, kOnlyCollector, kCollectionReviewMs);
  }
}

void QueueController::ReviewCollection() {
  if (state_.shares() == nullptr) return;
  const std::vector<const Pod*> collectors = Nominees(NominationCause::Overtaken);
  if (collectors.empty()) return;
  const Applicant applicant = ApplicantOf(*collectors.front());
  if (applicant.obstacle.empty() && !PlanCollection(state_, applicant, true).empty())
    return actions_.SetTimer(kCollecting, kOnlyCollector, kCollectionReviewMs);
  for (const Pod* pod : collectors) {
    actions_.pods().ClearNomination(*pod);
    actions_.pods().WaitAnew(*pod);
  }
}

void QueueController::BeforeRemoval(const Pod& pod) {
  if (pod.share != shares::kSite) actions_.CancelTimer(kSpared, pod.key);
}

// A claimant may have counted on the quota of a pod on any node.
void QueueController::EvictionRefused(const Pod& pod, fb::EvictReason /*reason*/) {
  if (pod.share == shares::kSite) return;
  for (const Pod* claimant : Nominees(NominationCause::Reclaim)) actions_.pods().Wake(*claimant);
}

void QueueController::Check(std::vector<std::string>& faults) const {
  shares::Shares* site = state_.shares();
  if (site == nullptr) return;
  const shares::Tree& tree = site->tree();
  shares::Usage usage(tree);
  state_.cluster().ForEachPod([&](const Pod& pod) {
    if (pod.node == nullptr) return;
    const shares::Charge* charge = site->accounts().Find(pod);
    if (charge == nullptr || charge->queue != tree.MembershipOf(pod).queue) {
      faults.push_back(Cat("Pod ", pod.key, " is not counted in its queue"));
    } else if (charge->queue != shares::kSite) {
      usage.Add(charge->queue, charge->amounts, 1);
    }
  });
  for (QueueId queue = shares::kSite; queue < tree.size(); ++queue) {
    for (size_t r = 0; r < tree.resources().size(); ++r) {
      if (usage.used(queue, r) != site->accounts().present().used(queue, r))
        faults.push_back(Cat(tree[queue].Title(), " counts other ", tree.resources()[r], " than its pods ask for"));
    }
  }
}

}  // namespace berth::queues
