// Trying a gang, and what follows from the plan.
#include "engine/controllers/gangs/gang_controller.h"
#include "engine/gang/seats.h"
#include "engine/lifecycle/decision.h"

namespace berth::controllers {
namespace {

using gang::Gang;
using Kind = gang::Plan::Kind;

// The waiting members that name this very group. Those that name a subgroup are parked when that one is tried.
std::vector<const Pod*> OwnMembers(const Gang& gang) {
  std::vector<const Pod*> members;
  for (const gang::Member& member : gang.waiting()) {
    if (!member.commits_to) members.push_back(member.pod);
  }
  return members;
}

bool AwaitsVolume(const State& state, const Pod& pod) {
  bool awaits = false;
  cluster::ForEachClaimKey(pod, [&](const std::string& key) { awaits |= state.effects().ProvisionOf(key) != 0; });
  return awaits;
}

}  // namespace

std::optional<Gang> GangController::GangOf(const Pod& pod) const {
  if (pod.group == nullptr) return std::nullopt;
  const std::string key = Gang::KeyOf(*pod.group, SubgroupOf(pod));
  const bool may_remember = !state_.cluster().in_trial();
  if ((may_remember && key == placed_gang_) || states_.PhaseOf(key) == GangPhase::kStarted) return std::nullopt;
  Gang gang(state_.framework(), pod);
  if (!gang.minimum_placed()) return gang;
  if (may_remember) placed_gang_ = key;
  return std::nullopt;
}

gang::Plan GangController::Plan(const Gang& gang) const {
  // A queue has granted quota for the minimum. The spare members ask for their own afterwards.
  if (!gang.waiting().empty() && gang.waiting().front().pod->share != 0)
    return PlanGang(state_.framework(), gang.Minimum(), preemptor_, lifecycle::BudgetsForPreemption(state_));
  return PlanGang(state_.framework(), gang, preemptor_, lifecycle::BudgetsForPreemption(state_));
}

// On the retry clock. One member's backoff or delay is the whole gang's.
int64_t GangController::NotBefore(const Gang& gang) const {
  int64_t until_ms = 0;
  for (const Pod* pod : OwnMembers(gang)) {
    if (pod->entry != nullptr && pod->entry->serves_backoff)
      until_ms = std::max(until_ms, pod->entry->backoff_until_ms);
  }
  // A reschedule time that the manifest gives is served once, so that a clock that is behind cannot strand the gang.
  const Pod& first = *gang.waiting().front().pod;
  if (gang.rules()->reschedule_time && (first.entry == nullptr || !first.entry->serves_backoff)) {
    const int64_t wait_ms = *gang.rules()->reschedule_time * 1000 - state_.header().wall_ms;
    until_ms = std::max(until_ms, state_.header().retry_clock_ms + std::min(wait_ms, kStarvationMs));
  }
  return until_ms;
}

void GangController::DropNomination(const Pod& pod) {
  const bool collected = pod.group != nullptr && pod.nomination_cause == fb::NominationCause::Starvation &&
                         GangKey(states_.Collector()).group == pod.group->key;
  if (!collected) actions_.pods().ClearNomination(pod);
}

void GangController::Try(const Gang& gang) {
  rehearsal_ = {};
  if (const std::string obstacle = gang.Obstacle(); !obstacle.empty()) {
    if (states_.WaitOf(gang.key()) == GangWait::kCollecting) StopCollecting(gang.key());
    for (const Pod* pod : OwnMembers(gang)) {
      if (pod->nomination_cause != fb::NominationCause::Gang) DropNomination(*pod);
      actions_.pods().ParkUntried(*pod, obstacle, cluster::kGroupChanged);
    }
    return;
  }
  if (const int64_t until_ms = NotBefore(gang); until_ms > state_.Now(state::Clock::kRetry)) {
    for (const Pod* pod : OwnMembers(gang))
      actions_.pods().Postpone(*pod, until_ms, gang.Title() + " is waiting to be tried again");
    return;
  }
  const gang::Plan plan = Plan(gang);
  plan.kind == Kind::kPlace ? Place(gang, plan) : Fail(gang, plan);
}

std::optional<bool> GangController::WouldFailAgain(const Pod& pod) const {
  if (pod.group == nullptr) return std::nullopt;
  const std::string key = Gang::KeyOf(*pod.group, SubgroupOf(pod));
  if (rehearsal_.gang == key && (!rehearsal_.fails || rehearsal_.version == state_.version())) return rehearsal_.fails;
  const std::optional<Gang> gang = GangOf(pod);
  if (!gang) return std::nullopt;
  const auto is_only_waiting = [](const gang::Member& member) {
    return member.pod->queue == fb::QueueName::Unschedulable && member.pod->nominated == nullptr;
  };
  bool fails = states_.WaitOf(key) != GangWait::kNone && !MayCollect(key) && gang->Obstacle().empty() &&
               std::ranges::all_of(gang->waiting(), is_only_waiting);
  if (fails) {
    const gang::Plan plan = Plan(*gang);
    fails = plan.kind == Kind::kFail && (plan.wake_on & ~pod.entry->wake_on) == 0 && !ShortageOf(*gang, plan);
  }
  rehearsal_ = {key, state_.version(), fails};
  return fails;
}

void GangController::Place(const Gang& gang, const gang::Plan& plan) {
  if (const std::optional<framework::Rejection> objection = actions_.pods().Assume(plan.seats)) {
    return Fail(gang,
                {.kind = objection->error ? Kind::kError : Kind::kFail,
                 .message = objection->message,
                 .wake_on = objection->wake_on},
                /*lacks_room=*/false);
  }
  ++metrics_.attempts_scheduled;
}

void GangController::Fail(const Gang& gang, const gang::Plan& plan, bool lacks_room) {
  const std::vector<const Pod*> members = OwnMembers(gang);
  if (plan.kind == Kind::kError) {
    ++metrics_.attempts_error;
    for (const Pod* pod : members) actions_.pods().BackOff(*pod, plan.message);
    return;
  }
  ++metrics_.attempts_unschedulable;
  for (const gang::Member& member : gang.waiting()) {
    const bool stale = plan.kind == Kind::kPreempt || member.pod->nomination_cause == fb::NominationCause::Preemption;
    const bool own = !member.commits_to || plan.kind == Kind::kPreempt;
    if (plan.kind != Kind::kWait && stale && own) actions_.pods().ClearNomination(*member.pod);
  }
  if (plan.kind == Kind::kPreempt) {
    ++metrics_.preemption_attempts;
    metrics_.preemption_victims += plan.victims.size();
    for (const gang::Seat& seat : plan.seats) actions_.pods().Nominate(seat, fb::NominationCause::Preemption);
    for (const Pod* victim : plan.victims)
      actions_.pods().Evict(*victim, fb::EvictReason::Preempted, plan.seats.front().pod);
  }
  if (plan.kind == Kind::kFail) {
    if (lacks_room) {
      Collect(gang);
    } else if (states_.WaitOf(gang.key()) == GangWait::kCollecting) {
      StopCollecting(gang.key());
    }
    // Wake other pods before parking this gang, so that its own released nominations do not wake it.
    actions_.WakeWaitingPods();
  }

  // Naglfar's delay would only keep a gang from room that is being held for it, or volumes that are being made.
  const auto is_provided_for = [&](const Pod* pod) { return pod->nominated != nullptr || AwaitsVolume(state_, *pod); };
  const bool delayed =
      members.front()->group->dialect == fb::Dialect::Naglfar && std::ranges::none_of(members, is_provided_for);
  const int64_t delay_ms =
      delayed ? state_.framework().ProfileOf(*members.front()->shape)->gang.reschedule_delay_ms : 0;
  const std::optional<gang::SeatShortage> shortage = ShortageOf(gang, plan);
  for (const Pod* pod : members) {
    // While the gang is short of seats, only more seats can help, and one member keeps watch for them.
    const bool watches = shortage && shortage->member == pod;
    const cluster::Events events = watches    ? cluster::kAnyPodRemoved | cluster::kAnyNodeChanged
                                   : shortage ? 0
                                              : plan.wake_on;
    actions_.pods().Park(*pod, plan.message, events | cluster::kGroupChanged, delay_ms, watches ? shortage->needed : 0);
  }
}

bool GangController::MayCollect(const std::string& key) const {
  const GangWait wait = states_.WaitOf(key);
  return wait == GangWait::kCollecting || (wait == GangWait::kStarving && states_.Collector().empty());
}

std::optional<gang::SeatShortage> GangController::ShortageOf(const Gang& gang, const gang::Plan& plan) const {
  // A gang that collects room must go on being tried although it cannot fit yet.
  if (plan.kind != Kind::kFail || MayCollect(gang.key())) return std::nullopt;
  return FindSeatShortage(state_.framework(), gang);
}

void GangController::Collect(const Gang& gang) {
  const GangWait wait = states_.WaitOf(gang.key());
  if (wait == GangWait::kNone) return states_.SetWait(gang.key(), GangWait::kWaiting, kStarvationMs);
  const std::vector<gang::Seat> seats =
      MayCollect(gang.key()) ? PlanCollection(state_.framework(), gang) : std::vector<gang::Seat>();
  if (wait == GangWait::kCollecting) return seats.empty() ? StopCollecting(gang.key()) : HoldRoom(gang, seats);
  const auto takes_turn = [&](const std::string& elder) { return GiveTurn(elder); };
  if (!seats.empty() && std::ranges::none_of(states_.Starving(states_.StarvingSince(gang.key())), takes_turn))
    return HoldRoom(gang, seats);
  for (const Pod* pod : OwnMembers(gang)) {
    if (pod->nomination_cause == fb::NominationCause::Starvation) DropNomination(*pod);
  }
}

bool GangController::GiveTurn(const std::string& key) {
  const std::vector<const Pod*> members = MembersOf(key);
  const auto waiting = std::ranges::find_if(members, [&](const Pod* pod) {
    return pod->queue && SubgroupOf(*pod) == GangKey(key).subgroup && !state_.framework().PreEnqueue(*pod);
  });
  const std::optional<Gang> gang = waiting == members.end() ? std::nullopt : GangOf(**waiting);
  if (!gang || !gang->Obstacle().empty() || Plan(*gang).kind != Kind::kFail) return false;
  const std::vector<gang::Seat> seats = PlanCollection(state_.framework(), *gang);
  if (seats.empty()) return false;
  HoldRoom(*gang, seats);
  actions_.RevisitGroup(GangKey(key).group);
  return true;
}

void GangController::HoldRoom(const Gang& gang, const std::vector<gang::Seat>& seats) {
  std::set<const Pod*> seated;
  for (const gang::Seat& seat : seats) {
    seated.insert(seat.pod);
    // Two that collect the same room would keep it from each other for ever.
    std::vector<const Pod*> rivals = seat.node->nominated;
    std::ranges::sort(rivals, cluster::ByArrival());
    for (const Pod* rival : rivals) {
      if (rival->nomination_cause != fb::NominationCause::Overtaken) continue;
      actions_.pods().ClearNomination(*rival);
      actions_.pods().Wake(*rival);
    }
    actions_.pods().Nominate(seat, fb::NominationCause::Starvation);
  }
  for (const gang::Member& member : gang.waiting()) {
    if (!seated.contains(member.pod)) actions_.pods().ClearNomination(*member.pod);
  }
  states_.SetWait(gang.key(), GangWait::kCollecting);
}

}  // namespace berth::controllers
