// Recovery, time, and the scheduling loop.
#include "engine/core/core.h"

#include <absl/strings/numbers.h>

#include "engine/core/claims.h"
#include "engine/core/decision.h"
#include "engine/core/waker.h"
#include "engine/core/workload_controller.h"

namespace berth::core {
namespace {

// No delay is longer, so a clock that has jumped further gains nothing by it.
constexpr int64_t kMaxRestartCreditMs = 86'400'000;
// While a hold is being timed, a crash loses no more of the time served than has passed since the last step and this.
constexpr int64_t kClockSaveMs = 1000;

std::vector<Pod*> PodsWhere(const cluster::Cluster& cluster, absl::FunctionRef<bool(const Pod&)> wanted) {
  std::vector<Pod*> pods;
  cluster.ForEachPod([&](Pod& pod) {
    if (wanted(pod)) pods.push_back(&pod);
  });
  std::ranges::sort(pods, cluster::ByArrival());
  return pods;
}

}  // namespace

absl::Status Core::CheckCounts() const {
  for (size_t family = 0; family < state_.counts.size(); ++family) {
    const uint64_t expected = family < state_.header.counts.size() ? state_.header.counts[family] : 0;
    if (state_.counts[family] != expected) {
      return absl::DataLossError(
          Cat(kFamilyNames[family], " has ", state_.counts[family], " records, and the last commit left ", expected));
    }
  }
  return absl::OkStatus();
}

void Core::GoLive(int64_t wall_ms) {
  Header& header = state_.header;
  if (header.wall_ms != 0)
    header.retry_clock_ms += std::clamp<int64_t>(wall_ms - header.wall_ms, 0, kMaxRestartCreditMs);
  stored_hold_clock_ms_ = header.hold_clock_ms;
  state_.GoLive();
  AdvanceTime(wall_ms, 0);
}

void Core::ReserveAgain() {
  if (state_.framework.profiles.front()->hosts.empty()) return;
  for (Pod* pod : PodsWhere(state_.cluster, [](const Pod& pod) { return pod.assumed != nullptr; })) {
    lifecycle_.ReserveAgain(*pod);
  }
}

void Core::StoreSettings() {
  journal_.PutSettings(state_.settings);
  ReviewEverything();
}

void Core::ReviewEverything() {
  state_.changes.events |= cluster::kSettingsChanged | cluster::kVolumesChanged;
  TouchAllWorkloads(state_, journal_);
  Converge();
}

void Core::BeginEpoch(uint64_t first_effect) {
  state_.header.paused = true;
  ++state_.header.epoch;
  state_.header.next_effect = std::max(state_.header.next_effect, first_effect);
  journal_.TouchHeader();
  for (Pod* pod : PodsWhere(state_.cluster, [](const Pod& pod) { return pod.assumed || pod.nominated != nullptr; })) {
    if (pod->assumed != nullptr) lifecycle_.Release(*pod, "released", "the store was restored");
    journal_.ClearNomination(*pod);
  }
  while (!state_.effects.all().empty()) journal_.DeleteEffect(state_.effects.all().begin()->first);
  Converge();
}

void Core::Resume() {
  if (!std::exchange(state_.header.paused, false)) return;
  journal_.TouchHeader();
  ReviewEverything();
}

void Core::AdvanceTime(int64_t wall_ms, int64_t elapsed_ms) {
  state_.header.wall_ms = wall_ms;
  state_.header.hold_clock_ms += elapsed_ms;
  state_.header.retry_clock_ms += elapsed_ms;
  state_.queue.AdvanceTo(state_.header.retry_clock_ms);
}

void Core::Committed() {
  stored_hold_clock_ms_ = state_.header.hold_clock_ms;
  journal_.Clear();
  lifecycle_.AfterCommit();
}

void Core::Converge() {
  while (!state_.changes.empty()) {
    lifecycle_.ResumeEvictions();
    Changes changes = std::exchange(state_.changes, {});
    if ((changes.events & cluster::kVolumesChanged) != 0) ReconcileClaims(state_, journal_);
    for (const std::string& key : changes.claims) ReviewClaim(state_, journal_, lifecycle_, key);
    ReviewWorkloads(state_, journal_, lifecycle_, intake_, changes);
    for (const std::string& key : changes.groups) gangs_.Review(key);
    WakePods(state_, lifecycle_, changes);
  }
}

void Core::FireTimers() {
  if (state_.header.paused) return;
  const Header& header = state_.header;
  const auto fire_first = [&](const Timers& timers, bool on_retry_clock) {
    const auto* first = timers.First(on_retry_clock);
    if (first == nullptr || first->first > (on_retry_clock ? header.retry_clock_ms : header.hold_clock_ms))
      return false;
    Fire(std::string(first->second));
    Converge();
    return true;
  };
  while (fire_first(state_.deadlines, false) || fire_first(state_.timers, false) || fire_first(state_.timers, true)) {
  }
  const bool timing = state_.timers.First(false) != nullptr || state_.deadlines.First(false) != nullptr;
  if (timing && header.hold_clock_ms - stored_hold_clock_ms_ >= kClockSaveMs) journal_.TouchHeader();
}

// Each removes the timer, or its due time.
void Core::Fire(const std::string& key) {
  const auto [purpose, subject] = SplitKey(key);
  EffectId id = 0;
  if (purpose == "permit") {
    Pod& pod = *state_.cluster.FindPod(subject);
    const auto wait = std::ranges::min_element(pod.assumed->waits, {}, &cluster::Assumed::Wait::deadline_ms);
    lifecycle_.Refuse(pod, "rejected", framework::PluginError("Permit", wait->plugin, "the wait timed out"));
  } else if (purpose == "ttl" && absl::SimpleAtoi(ToAbsl(subject), &id)) {
    lifecycle_.Refuse(*state_.effects.Find(id)->pod, "expired", "its bind was sent, and not confirmed in time");
  } else if (purpose.starts_with("gang-")) {
    gangs_.Fire(key);
  } else if (purpose.starts_with(kWorkloadTimers)) {
    FireWorkloadTimer(state_, journal_, key);
  } else {
    Timer timer = *state_.timers.Find(key);
    timer.due_ms.reset();
    journal_.PutTimer(key, timer);
    if (key.starts_with(kProvisionRetryTimer)) state_.changes.events |= cluster::kVolumesChanged;
  }
}

std::optional<int64_t> Core::IdleMs() const {
  const Header& header = state_.header;
  if (header.paused) return std::nullopt;
  if (state_.queue.Next() != nullptr) return 0;
  std::optional<int64_t> idle_ms;
  const auto consider = [&](int64_t wait_ms) {
    idle_ms = std::max<int64_t>(std::min(idle_ms.value_or(wait_ms), wait_ms), 0);
  };
  if (const auto end_ms = state_.queue.NextBackoffEnd()) consider(*end_ms - header.retry_clock_ms);
  if (const auto* first = state_.deadlines.First(false)) consider(first->first - header.hold_clock_ms);
  if (const auto* first = state_.timers.First(false)) consider(first->first - header.hold_clock_ms);
  if (const auto* first = state_.timers.First(true)) consider(first->first - header.retry_clock_ms);
  return idle_ms;
}

bool Core::ScheduleNext() {
  Pod* pod = state_.header.paused ? nullptr : state_.queue.Next();
  if (pod == nullptr) return false;
  state_.queue.Prefetch();
  if (std::optional<framework::Hold> hold = state_.framework.HoldOn(*pod)) {
    hold->error ? Fail(*pod, *hold) : lifecycle_.Hold(*pod, std::move(hold->message), hold->wake_on);
  } else if (const std::optional<gang::Gang> gang = gangs_.GangOf(*pod)) {
    gangs_.Try(*gang);
  } else {
    ScheduleAlone(*pod);
  }
  Converge();
  return true;
}

void Core::Fail(Pod& pod, const framework::Hold& cause) {
  if (cause.error) {
    ++metrics_.attempts_error;
    journal_.AddHistory(pod, "error", {}, cause.message);
    lifecycle_.BackOff(pod, cause.message);
  } else {
    ++metrics_.attempts_unschedulable;
    // To a member that is tried alone, the others matter only for where they keep it.
    const bool confined = pod.group != nullptr && gang::DomainOf(state_.cluster, pod);
    lifecycle_.Park(pod, cause.message, cause.wake_on | (confined ? cluster::kGroupChanged : 0));
  }
}

void Core::ScheduleAlone(Pod& pod) {
  gang::Seat seat{&pod};
  Decision decision;
  {
    framework::Attempt attempt(state_.framework, pod);
    decision = Decide(state_, preemptor_, attempt);
    seat.node = decision.node;
    if (seat.node != nullptr) seat.volumes = attempt.VolumeMatches(*seat.node);
  }
  if (seat.node != nullptr) {
    if (const std::optional<framework::Hold> objection = lifecycle_.Assume({&seat, 1})) return Fail(pod, *objection);
    ++metrics_.attempts_scheduled;
    return;
  }

  metrics_.preemption_attempts += decision.tried_preemption ? 1 : 0;
  Fail(pod, {std::move(decision.message), decision.wake_on, decision.error});
  if (decision.nomination) {
    lifecycle_.Nominate(pod, *decision.nomination->node, fb::NominationCause::Preemption);
    metrics_.preemption_victims += decision.nomination->victims.size();
    for (Pod* victim : decision.nomination->victims) lifecycle_.Evict(*victim, fb::EvictReason::Preempted, &pod);
  } else if (!decision.keeps_nomination && !decision.error) {
    gangs_.DropNomination(pod);
  }
}

}  // namespace berth::core
