// Recovery, time, and the scheduling loop.
#include "engine/core/core.h"

#include "engine/lifecycle/decision.h"
#include "schema/base/assertions.h"

namespace berth::core {
namespace {

using cluster::Pod;
using state::Clock;

// Decisions share a sync up to here. It bounds memory, and how long other calls wait for the lock.
constexpr size_t kAttemptsPerCommit = 4096;
constexpr size_t kBytesPerCommit = 2 << 20;
// No delay is longer, so a wall clock that has jumped further gains nothing by it.
constexpr int64_t kMaxRestartCreditMs = 86'400'000;
// Less time than this is not worth a commit of its own.
constexpr int64_t kLeastTimeSavedMs = 1000;
// The wall clock may be set while the host sleeps, as it is soon after a boot with no battery.
constexpr int64_t kWallClockCheckMs = 60'000;

}  // namespace

absl::Status Core::FinishLoading(uint64_t stored_commits) {
  if (stored_commits == 0) return absl::OkStatus();
  journal_.NumberCommitsFrom(stored_commits);
  const std::vector<uint64_t>& counts = state_.header().counts;
  if (counts.empty()) return absl::DataLossError("its header is missing");
  for (size_t family = 0; family < kRecoveredFamilyCount; ++family) {
    const uint64_t expected = family < counts.size() ? counts[family] : 0;
    if (const uint64_t found = state_.count(static_cast<Family>(family)); found != expected) {
      return absl::DataLossError(
          Cat(kFamilyNames[family], " has ", found, " records, and the last commit left ", expected));
    }
  }
  return absl::OkStatus();
}

void Core::GoLive(Moment now) {
  const state::Header last = state_.header();
  const bool same_boot = now.boot != 0 && now.boot == last.boot;
  const int64_t seen_ms = same_boot ? std::max<int64_t>(now.monotonic_ms - last.monotonic_ms, 0) : 0;
  const int64_t wall_ms =
      last.wall_ms == 0 ? 0 : std::clamp<int64_t>(now.wall_ms - last.wall_ms, 0, kMaxRestartCreditMs);
  stored_hold_clock_ms_ = last.hold_clock_ms + seen_ms;
  journal_.GoLive();
  journal_.AdvanceClocks(seen_ms, std::max(seen_ms, wall_ms), now.wall_ms, now.boot, now.monotonic_ms);
  clocks_are_stale_ = (now.wall_ms < last.wall_ms && FirstDue(Clock::kRetry)) ||
                      (now.boot != 0 && !same_boot && (FirstDue(Clock::kHold) || FirstDue(Clock::kRetry)));
}

void Core::GoLiveBeside(const state::Header& parent) {
  journal_.GoLive();
  stored_hold_clock_ms_ = state_.Now(Clock::kHold);
  journal_.AdvanceClocks(parent.hold_clock_ms - state_.Now(Clock::kHold),
                         parent.retry_clock_ms - state_.Now(Clock::kRetry), parent.wall_ms, parent.boot,
                         parent.monotonic_ms);
}

void Core::BeginWriting(uint64_t uid_seed, bool new_settings) {
  state::Header header = state_.header();
  if (header.uid_seed == 0) header.uid_seed = uid_seed;
  if (nodes_ != nullptr && !dry_run_) nodes_->BeginWatching();
  if (clocks_are_stale_ || header.uid_seed != state_.header().uid_seed) journal_.PutHeader(header);
  if (!state_.framework().profiles.front()->hosts.empty()) {
    for (const Pod* pod : state_.cluster().PodsWhere([](const Pod& pod) { return pod.assumed != nullptr; }))
      lifecycle_.ReserveAgain(*pod);
  }
  if (!new_settings) return;
  journal_.BeginTurn();
  journal_.PutSettings();
  journal_.RevisitEverything();
  Converge();
}

void Core::AdvanceTime(Moment now) {
  const int64_t last_ms = state_.header().monotonic_ms;
  const int64_t elapsed_ms = std::max<int64_t>(now.monotonic_ms - last_ms, 0);
  journal_.AdvanceClocks(elapsed_ms, elapsed_ms, now.wall_ms, now.boot, last_ms + elapsed_ms);
  journal_.BeginTurn();
}

void Core::SaveClocks() {
  // A pod in a team's queue starves by the hold clock, without a timer.
  const bool timing = FirstDue(Clock::kHold) || FirstDue(Clock::kRetry) ||
                      (state_.shares() != nullptr && state_.shares()->backlog().has_parked());
  if (timing && state_.Now(Clock::kHold) - stored_hold_clock_ms_ >= kLeastTimeSavedMs)
    journal_.PutHeader(state_.header());
}

void Core::BeforeClose() {
  SaveClocks();
  if (nodes_ != nullptr) nodes_->SaveWatchList();
}

Ready Core::ready() {
  if (nodes_ != nullptr && has_records()) nodes_->SaveWatchList();
  if (CostlyAssertionsEnabled() && has_records()) {
    const std::vector<std::string> faults = reporter().BrokenInvariants();
    if (!faults.empty()) throw BrokenInvariant("a fault in berth: " + faults.front());
  }
  return {journal_.Seal(), state_.FormatNeeded()};
}

void Core::CheckUnchanged() const { BERTH_ASSERT(!state_.cluster().in_trial(), "a report leaves no trial open"); }

void Core::Advance() {
  stored_hold_clock_ms_ = state_.Now(Clock::kHold);
  journal_.Clear();
  lifecycle_.AfterCommit();
}

void Core::Converge() {
  actions_.BeginChange();
  while (journal_.has_changes()) {
    lifecycle_.ResumeEvictions();
    for (const auto& controller : controllers_) controller->Prepare(journal_.changes());
    state::Changes changes = journal_.TakeChanges();
    intake_.deletion().Review(changes);
    for (const auto& controller : controllers_) controller->Reconcile(changes);
    lifecycle_.WakeFor(std::move(changes.wake));
  }
}

std::optional<int64_t> Core::FirstDue(Clock clock) const {
  std::optional<int64_t> due_ms;
  if (clock == Clock::kRetry) due_ms = state_.queue().NextBackoffEnd();
  if (clock == Clock::kHold && !state_.deadlines().empty()) due_ms = state_.deadlines().begin()->due_ms;
  if (const auto* first = state_.timers().First(clock)) due_ms = std::min(due_ms.value_or(first->first), first->first);
  return due_ms;
}

bool Core::IsTimerDue() const {
  return !state_.header().paused && std::ranges::any_of(state::kClocks, [&](Clock clock) {
    return FirstDue(clock).value_or(INT64_MAX) <= state_.Now(clock);
  });
}

std::optional<int64_t> Core::IdleMs() const {
  if (state_.header().paused) return std::nullopt;
  if (NextPod() != nullptr || (nodes_ != nullptr && nodes_->eviction().has_overdue())) return 0;
  std::optional<int64_t> idle_ms = state_.shares() != nullptr ? queues_->IdleMs() : std::nullopt;
  for (const Clock clock : state::kClocks) {
    const std::optional<int64_t> due_ms = FirstDue(clock);
    if (due_ms) idle_ms = std::clamp<int64_t>(*due_ms - state_.Now(clock), 0, idle_ms.value_or(INT64_MAX));
  }
  if (const std::optional<int64_t> due_ms = nodes_ != nullptr ? nodes_->FirstSilence() : std::nullopt)
    idle_ms = std::clamp<int64_t>(*due_ms - state_.Now(Clock::kHold), 0, idle_ms.value_or(INT64_MAX));
  if (state_.timers().First(Clock::kWall) != nullptr) idle_ms = std::min(idle_ms.value_or(0), kWallClockCheckMs);
  return idle_ms;
}

// A pod that would be rejected again is left as it is, so that a restart alone changes no decision and writes nothing.
void Core::AskPluginsAgain() {
  journal_.BeginTurn();
  std::vector<const Pod*> pods = state_.queue().WaitingFor(cluster::kHostPluginsWoken);
  std::erase_if(pods, [&](const Pod* pod) { return pod->nominated != nullptr || WouldFailAgain(*pod); });
  for (const Pod* pod : pods) lifecycle_.Wake(*pod);
  Converge();
}

void Core::Step(size_t& attempts_left) {
  if (state_.header().paused) return;
  if (std::exchange(doubts_plugins_, false)) AskPluginsAgain();
  for (size_t attempts = 0; attempts < kAttemptsPerCommit && journal_.byte_size() < kBytesPerCommit;) {
    journal_.BeginTurn();
    if (!FireNext()) {
      if (attempts_left == 0 || !ScheduleNext()) break;
      --attempts_left;
      ++attempts;
    }
    Converge();
  }
  // A crash loses the time that was served since the last commit. Saving it whenever that is as much as is left to
  // serve bounds the loss to half of the wait, at the cost of a few commits however long the wait is.
  const int64_t now_ms = state_.Now(Clock::kHold);
  if (const std::optional<int64_t> due_ms = FirstDue(Clock::kHold);
      due_ms && now_ms - stored_hold_clock_ms_ >= *due_ms - now_ms)
    SaveClocks();
}

bool Core::Continue() {
  const auto* first = state_.timers().First(state::kNextCommit.clock);
  if (state_.header().paused || first == nullptr || first->first != state::kNextCommit.ms) return false;
  journal_.BeginTurn();
  Fire(std::string(first->second));
  Converge();
  return true;
}

bool Core::FireNext() {
  if (nodes_ != nullptr && nodes_->NoteSilence()) return true;
  if (!state_.deadlines().empty() && state_.deadlines().begin()->due_ms <= state_.Now(Clock::kHold)) {
    const state::Deadline deadline = *state_.deadlines().begin();
    lifecycle_.Expire(deadline);
    BERTH_ASSERT(!state_.deadlines().contains(deadline), "a deadline that has passed is gone");
    return true;
  }
  for (const Clock clock : state::kClocks) {
    const auto* first = state_.timers().First(clock);
    if (first == nullptr || first->first > state_.Now(clock)) continue;
    Fire(std::string(first->second));
    return true;
  }
  return nodes_ != nullptr && nodes_->eviction().has_overdue() && NextPod() == nullptr &&
         nodes_->eviction().EvictOverdue();
}

// A timer that no controller here knows, because that one is off or is a later release's, is only disarmed.
void Core::Fire(const std::string& key) {
  journal_.SetTimer(key, std::nullopt);
  const auto [topic, subject] = SplitKey(key);
  if (const auto handler = wiring_.timers.find(topic); handler != wiring_.timers.end())
    handler->second(std::string(subject));
  const state::Due* again = state_.timers().FindByKey(key);
  BERTH_ASSERT(again == nullptr || again->ms > state_.Now(again->clock),
               "a timer that has fired is not due again at once");
}

const Pod* Core::NextPod() const {
  const Pod* pod = state_.queue().Next();
  return state_.shares() != nullptr ? queues_->Next(pod) : pod;
}

bool Core::ScheduleNext() {
  const Pod* pod = NextPod();
  if (pod == nullptr) return false;
  if (std::optional<framework::Rejection> wait = state_.framework().PreEnqueue(*pod)) {
    wait->error ? Fail(*pod, *wait) : lifecycle_.ParkUntried(*pod, std::move(wait->message), wait->wake_on);
    return true;
  }
  const auto attempt = [&] {
    const std::optional<gang::Gang> gang = gangs_->GangOf(*pod);
    gang ? gangs_->Try(*gang) : ScheduleAlone(*pod);
  };
  state_.shares() != nullptr ? queues_->Try(*pod, attempt) : attempt();
  return true;
}

void Core::Fail(const Pod& pod, const framework::Rejection& cause) {
  if (cause.error) {
    ++metrics_.attempts_error;
    journal_.AddHistory(pod, "error", {}, cause.message);
    lifecycle_.BackOff(pod, cause.message);
  } else {
    ++metrics_.attempts_unschedulable;
    // Only a topology key ties a member that is tried alone to the other members.
    const bool confined = pod.group != nullptr && gang::DomainOf(state_.cluster(), pod);
    lifecycle_.Park(pod, cause.message, cause.wake_on | (confined ? cluster::kGroupChanged : 0));
  }
}

void Core::ScheduleAlone(const Pod& pod) {
  lifecycle::Decision decision;
  {
    framework::Attempt attempt(state_.framework(), pod);
    decision = lifecycle::Decide(state_, preemptor_, attempt);
  }
  if (decision.node != nullptr) {
    const framework::Seat seat{&pod, decision.node, std::move(decision.reservation)};
    if (const std::optional<framework::Rejection> objection = lifecycle_.Assume({&seat, 1}))
      return Fail(pod, *objection);
    ++metrics_.attempts_scheduled;
    return;
  }

  metrics_.preemption_attempts += decision.tried_preemption ? 1 : 0;
  Fail(pod, {std::move(decision.message), decision.wake_on, decision.error});
  lifecycle_.Revoke(pod, decision.idle);
  if (decision.nomination) {
    lifecycle_.Nominate({&pod, decision.nomination->node, std::move(decision.reservation)},
                        fb::NominationCause::Preemption);
    metrics_.preemption_victims += decision.nomination->victims.size();
    for (const Pod* victim : decision.nomination->victims) lifecycle_.Evict(*victim, fb::EvictReason::Preempted, &pod);
  } else if (!decision.keeps_nomination && !decision.error) {
    gangs_->DropNomination(pod);
  }
}

bool Core::WouldFailAgain(const Pod& pod) {
  framework::Framework& framework = state_.framework();
  // A pod that must serve its backoff is tried once at the end of it, however many changes come meanwhile.
  const bool delayed = pod.entry->serves_backoff && pod.entry->backoff_until_ms > state_.Now(Clock::kRetry);
  if (delayed || pod.nominated != nullptr || framework.PreEnqueue(pod)) return false;
  const uint32_t sample_start = framework.sample_start;
  std::optional<bool> fails = gangs_->WouldFailAgain(pod);
  if (!fails) {
    framework::Attempt attempt(framework, pod);
    const lifecycle::Decision decision = lifecycle::Decide(state_, preemptor_, attempt);
    fails = decision.node == nullptr && !decision.nomination && !decision.error &&
            (decision.wake_on & ~pod.entry->wake_on) == 0 && pod.entry->attempts > 0;
  }
  framework.sample_start = sample_start;
  return *fails;
}

bool Core::has_binders() const {
  return std::ranges::any_of(state_.framework().extenders, [](const Extender& extender) { return !!extender.bind; });
}

std::optional<const Extender*> Core::BinderOf(EffectId bind) const {
  const state::OpenEffect* open = state_.effects().Find(bind);
  if (open == nullptr) return std::nullopt;
  for (const Extender& extender : state_.framework().extenders) {
    if (extender.bind && state_.framework().Concerns(extender, *open->pod->shape)) return &extender;
  }
  return nullptr;
}

}  // namespace berth::core
