#include "tests/crash/simulation/rig.h"

#include <algorithm>

#include "schema/base/status_macros.h"

namespace berth::test {
namespace {

using std::chrono::milliseconds;

// Far more than the simulation's few dozen pods can need.
constexpr size_t kMaxAttemptsInAStep = 2000;

bool IsDiskFailure(const absl::Status& status) { return absl::IsInternal(status) || absl::IsResourceExhausted(status); }

std::string Spell(const absl::StatusOr<std::string>& result) {
  return result.ok() ? *result : result.status().ToString();
}

std::string FirstDifference(const std::vector<std::string>& got, const std::vector<std::string>& expected) {
  const auto [one, other] = std::ranges::mismatch(got, expected);
  if (one == got.end() && other == expected.end()) return {};
  return Cat("\n  got      ", one == got.end() ? "nothing" : *one, "\n  expected ",
             other == expected.end() ? "nothing" : *other);
}

}  // namespace

Rig::Rig(const RigOptions& rig_options, const Options& options)
    : options_(rig_options),
      binds_expire_(options.assumed_ttl.count() > 0),
      random_(rig_options.seed + 1),
      subject_(WithClock(options), rig_options.medium, rig_options.seed + 2),
      twin_(WithClock(options), Medium::kMemory, 0),
      invariants_(options) {
  if (options_.cut_at_sync > 0) subject_.ArmPowerCutAtSync(options_.cut_at_sync);
  Must(twin_.Open());
  OpenSubject();
}

Options Rig::WithClock(Options options) {
  options.clock = [this] { return now_; };
  return options;
}

void Rig::Trace(std::string_view line) const {
  if (options_.trace != nullptr) *options_.trace << line << '\n' << std::flush;
}

void Rig::Observe(const Scheduler& scheduler, const Cause& cause) {
  for (const PodStatus& pod : options_.trace != nullptr ? Must(scheduler.ListPodStatus()) : std::vector<PodStatus>()) {
    const SeenPod* before = sight().FindPod(pod.uid);
    if (before == nullptr || Describe(*before) != Describe(pod)) Trace("    " + Describe(pod));
  }
  invariants_.Observe(scheduler, cause);
}

void Rig::OpenSubject() {
  for (absl::Status status = subject_.Open(); !status.ok() || subject_.struck(); status = subject_.Open()) {
    Require(subject_.struck(), "the store does not open: ", status.ToString());
    ++tally_.crashes;
    subject_.Crash();
  }
  offered_since_recovery_.clear();
  open_at_recovery_.clear();
  for (const Effect& effect : Must(subject_.scheduler().OpenEffects())) open_at_recovery_.insert(effect.id);
}

void Rig::CrashSubject() {
  Trace("  crash");
  ++tally_.crashes;
  subject_.Crash();
  OpenSubject();
  follower_.CatchUp(subject_.scheduler());
}

// Time that has passed since the last commit is lost in a crash, as the promise allows; the twin would not lose it.
void Rig::SaveClocks() {
  if (std::exchange(clocks_saved_, true)) return;
  const std::string tick =
      Cat("{apiVersion: v1, kind: ConfigMap, metadata: {name: tick}, data: {n: '", tally_.calls, "'}}");
  for (Machine* machine : {&subject_, &twin_}) Must(machine->scheduler().Apply(tick));
  ++tally_.calls;
}

// A restart begins the time of binds again, and a crash loses time that was not saved.
void Rig::RestartTwinIfTimeIsLost() {
  if (!binds_expire_ && clocks_saved_) return;
  twin_.Crash();
  Must(twin_.Open());
}

std::string Rig::Difference() {
  const auto records = subject_.Records();
  const auto expected = twin_.Records();
  std::string answer = FirstDifference(Answers(subject_.scheduler()), Answers(twin_.scheduler()));
  if (!answer.empty() || records == expected) return answer;
  const auto [one, other] = std::ranges::mismatch(records, expected);
  return Cat(" in the record ", one != records.end() ? one->first : other->first);
}

void Rig::RequireEveryCallToFail(const absl::Status& failure) {
  Require(subject_.struck(), "a call failed without a fault: ", failure.ToString());
  Scheduler& scheduler = subject_.scheduler();
  for (const absl::Status& status : {scheduler.Step().status(), scheduler.OpenEffects().status(),
                                     scheduler.ListPodStatus().status(), scheduler.Resume()}) {
    Require(status == failure, "after a failed write, a call gave ", status.ToString());
  }
}

absl::StatusOr<std::string> Rig::Run(const Call& for_subject, const Call& for_twin) {
  bool must_crash = random_.Percent(options_.crash_percent);
  if (must_crash) {
    SaveClocks();
    subject_.ArmAnyFault();
  }
  ++tally_.calls;
  absl::StatusOr<std::string> result = for_subject(subject_.scheduler());
  bool unanswered = false;
  if (IsDiskFailure(result.status())) {
    RequireEveryCallToFail(result.status());
    CrashSubject();
    must_crash = false;
    // It is as the twin is now, or as the twin will be after the call.
    unanswered = subject_.Records() != twin_.Records() || subject_.scheduler().info().paused != twin().info().paused;
    ++(unanswered ? tally_.commits_kept : tally_.commits_lost);
    if (!unanswered) {
      const std::string difference = Difference();
      Require(difference.empty(), "a commit that was lost left its mark", difference);
      RestartTwinIfTimeIsLost();
      result = for_subject(subject_.scheduler());
    }
  }
  absl::StatusOr<std::string> expected = for_twin(twin_.scheduler());
  Trace("  " + Spell(expected));
  must_crash |= subject_.struck();
  if (must_crash) CrashSubject();
  if (must_crash || unanswered || Spell(result) != Spell(expected)) {
    const std::string difference = Difference();
    Require(difference.empty(), "the subject differs from its twin", difference);
    RestartTwinIfTimeIsLost();
  }
  Require(unanswered || Spell(result) == Spell(expected), "the subject said ", Spell(result), ", and its twin ",
          Spell(expected));
  return expected;
}

absl::StatusOr<std::string> Rig::Do(std::string_view what, const Call& call, std::set<std::string> ended) {
  Trace(what);
  absl::StatusOr<std::string> result = Run(call, call);
  Observe(twin(), {.ended = std::move(ended)});
  if (tally_.calls % 2 == 0) follower_.CatchUp(subject_.scheduler());
  return result;
}

absl::StatusOr<std::string> Rig::Visit(std::string_view what, const Call& call, const std::string& deleted) {
  Trace(Cat("as a visitor, ", what));
  SaveClocks();
  std::vector<absl::StatusOr<std::string>> results;
  for (Machine* machine : {&subject_, &twin_}) {
    machine->Crash();
    Must(machine->Open(/*as_visitor=*/true));
    results.push_back(call(machine->scheduler()));
  }
  twin_.Crash();
  Must(twin_.Open());
  CrashSubject();
  const std::string difference = Difference();
  Require(results[0] == results[1] && difference.empty(), "after a visit, the subject differs from its twin",
          difference);
  Observe(twin(), {.deleted = deleted});
  return results[1];
}

std::string Rig::Summarise(const StepResult& step) {
  again_in_ = step.again_in;
  return step.again_in ? Cat("again in ", step.again_in->count(), " ms") : "idle";
}

absl::StatusOr<std::string> Rig::StepSubject(Scheduler& scheduler, size_t max_attempts) {
  BERTH_ASSIGN_OR_RETURN(const StepResult step, scheduler.Step(now_, max_attempts));
  for (const Effect& effect : step.effects) {
    Require(offered_since_recovery_.insert(effect.id).second, "effect ", effect.id, " was offered twice");
    Require(effect.repeat || !open_at_recovery_.contains(effect.id), "effect ", effect.id,
            " is not marked as a repeat");
    if (!effect.repeat) {
      const bool evict = effect.type == EffectType::kEvict;
      ++tally_.effects[evict ? Cat("evict (", NameOf(effect.reason), ")") : std::string(NameOf(effect.type))];
      Trace("    " + Describe(effect));
    }
    offers_.push_back(effect);
  }
  for (const Effect& open : Must(scheduler.OpenEffects())) {
    Require(offered_since_recovery_.contains(open.id), "effect ", open.id, " was never offered");
    const auto offer = std::ranges::find(step.effects, open.id, &Effect::id);
    Require(offer == step.effects.end() || Describe(*offer) == Describe(open), "effect ", open.id, " was misreported");
  }
  return Summarise(step);
}

void Rig::CutPowerBetweenDecisions() {
  const std::vector<std::string> live = Answers(subject_.scheduler());
  CrashSubject();
  const std::string difference = FirstDifference(Answers(subject_.scheduler()), live);
  Require(difference.empty(), "the recovered state differs from the live one", difference);
}

absl::StatusOr<std::string> Rig::StepOneByOne(Machine& machine) {
  const bool is_subject = &machine == &subject_;
  for (size_t attempts = 0; attempts < kMaxAttemptsInAStep; ++attempts) {
    std::string summary =
        is_subject ? Must(StepSubject(machine.scheduler(), 1)) : Summarise(Must(machine.scheduler().Step(now_, 1)));
    ++tally_.decisions;
    Observe(machine.scheduler(), {.step = true});
    if (again_in_ != milliseconds(0)) return summary;
    if (is_subject && !binds_expire_ && random_.Percent(options_.crash_percent)) CutPowerBetweenDecisions();
  }
  throw Violation("a step does not end");
}

std::vector<std::string> Rig::StepOnFork() {
  const auto records = twin_.Records();
  const std::unique_ptr<Scheduler> fork = Must(twin().Fork());
  const bool calls_all = Must(fork->Step(now_, kMaxAttemptsInAStep)).not_called.empty();
  Require(twin_.Records() == records, "a fork changed its parent's store");
  // A fork does not ask at Permit, and starts the time of binds again.
  return calls_all && !binds_expire_ ? Answers(*fork) : std::vector<std::string>();
}

std::optional<milliseconds> Rig::Step() {
  Trace("step");
  std::vector<std::string> foreseen;
  if (options_.cut_at_sync == 0 && tally_.calls % 4 == 0) {
    // Otherwise a crash during the step would, and so change an object.
    SaveClocks();
    foreseen = StepOnFork();
  }
  const auto whole = [&](Scheduler& scheduler) -> absl::StatusOr<std::string> {
    return Summarise(Must(scheduler.Step(now_, kMaxAttemptsInAStep)));
  };
  if (options_.cut_at_sync == 0 && random_.Percent(40)) {
    SaveClocks();
    const std::string said = Must(StepOneByOne(subject_));
    const std::string expected = Must(whole(twin_.scheduler()));
    Require(said == expected && subject_.Records() == twin_.Records(), "a step in pieces said ", said,
            ", and a whole one ", expected,
            said == expected && subject_.Records() == twin_.Records() ? "" : Difference());
  } else {
    Must(Run([&](Scheduler& scheduler) { return StepSubject(scheduler, kMaxAttemptsInAStep); },
             [&](Scheduler&) { return StepOneByOne(twin_); }));
  }
  const std::string surprise = foreseen.empty() ? "" : FirstDifference(foreseen, Answers(twin()));
  Require(surprise.empty(), "a fork foresaw another step", surprise);
  follower_.CatchUp(subject_.scheduler());
  // The twin is not asked, so this also shows that Explain leaves no trace.
  if (!twin().info().paused && random_.Percent(50)) invariants_.CheckNothingCouldMove(subject_.scheduler());
  return again_in_;
}

void Rig::StepOnce() {
  Trace("step once");
  Must(Run([&](Scheduler& scheduler) { return StepSubject(scheduler, 1); },
           [&](Scheduler& scheduler) { return Summarise(Must(scheduler.Step(now_, 1))); }));
  ++tally_.decisions;
  Observe(twin(), {.step = true});
}

void Rig::Pass(milliseconds time) {
  Trace(Cat(time.count(), " ms pass"));
  now_.monotonic += time;
  now_.wall += time;
  clocks_saved_ = false;
}

void Rig::SetWallClock(std::chrono::system_clock::time_point wall) {
  Trace(Cat("the wall clock jumps to ", std::chrono::system_clock::to_time_t(wall)));
  now_.wall = wall;
  clocks_saved_ = false;
}

void Rig::Outage(milliseconds time, std::chrono::system_clock::time_point wall_afterwards) {
  Trace(Cat("an outage of ", time.count(), " ms"));
  const auto records = subject_.Records();
  now_.monotonic = std::chrono::steady_clock::time_point(time);
  SetWallClock(wall_afterwards);
  twin_.Crash();
  Must(twin_.Open());
  CrashSubject();
  Require(subject_.Records() == records, "an outage changed the store");
  Observe(subject_.scheduler(), {.step = true});
}

void Rig::GoOnFrom(const std::string& directory) {
  for (Machine* machine : {&subject_, &twin_}) machine->CopyStoreFrom(directory);
  Must(twin_.Open());
  OpenSubject();
  if (twin().info().paused) follower_.ExpectRestored(subject_.scheduler());
  follower_ = {};
  clocks_saved_ = false;
  Observe(twin(), {});
}

void Rig::CheckAtRest() {
  invariants_.CheckAtRest();
  invariants_.CheckNothingCouldMove(twin());
  const std::string difference = Difference();
  Require(difference.empty(), "the subject differs from its twin", difference);
  for (const std::string& fault : Must(subject_.scheduler().Check())) throw Violation("Check says: " + fault);
}

}  // namespace berth::test
