// Gives every call to two schedulers: the subject, which crashes, and a twin, which does not. It holds them equal, and
// checks the invariants after every call and every single decision.
#pragma once

#include <chrono>
#include <functional>
#include <ostream>
#include <set>
#include <string>

#include "tests/crash/simulation/follower.h"
#include "tests/crash/simulation/invariants.h"
#include "tests/crash/simulation/machine.h"

namespace berth::test {

struct RigOptions {
  uint64_t seed = 0;
  Medium medium = Medium::kMemory;
  // The chance that a call, or a pause between two decisions, ends in a crash.
  int crash_percent = 0;
  // If not zero, the power is cut once, at this sync from the store's creation on.
  int cut_at_sync = 0;
  // Gets every call and its result.
  std::ostream* trace = nullptr;
};

struct Tally {
  int64_t calls = 0;
  int64_t decisions = 0;
  // Each is followed by a recovery and a comparison.
  int64_t crashes = 0;
  // Of those, the ones that failed a commit.
  int64_t commits_lost = 0;
  int64_t commits_kept = 0;
  // Offers, by type and reason.
  std::map<std::string, int64_t> effects;
};

class Rig {
 public:
  // The text must be the same from both schedulers.
  using Call = std::function<absl::StatusOr<std::string>(Scheduler&)>;

  Rig(const RigOptions& rig_options, const Options& options);

  // Any call but Step. `ended` is as in Cause.
  absl::StatusOr<std::string> Do(std::string_view what, const Call& call, std::set<std::string> ended = {});
  // The same from a visitor, such as the berth program, while the host is down.
  absl::StatusOr<std::string> Visit(std::string_view what, const Call& call, const std::string& deleted);
  // Until nothing can move. One of the two does that in a single call, and the other one attempt at a time.
  std::optional<std::chrono::milliseconds> Step();
  void StepOnce();

  void Pass(std::chrono::milliseconds time);
  void SetWallClock(std::chrono::system_clock::time_point wall);
  // Both are off for a while, since a restart that takes time does change what is decided.
  void Outage(std::chrono::milliseconds time, std::chrono::system_clock::time_point wall_afterwards);
  // Both go on from a copy of the store in `directory`.
  void GoOnFrom(const std::string& directory);

  void CheckAtRest();

  // What the subject has offered since the last call.
  std::vector<Effect> TakeOffers() { return std::exchange(offers_, {}); }
  const Sight& sight() const { return invariants_.sight(); }
  const Scheduler& twin() { return twin_.scheduler(); }
  Time now() const { return now_; }
  const Tally& tally() const { return tally_; }

 private:
  Options WithClock(Options options);
  absl::StatusOr<std::string> Run(const Call& for_subject, const Call& for_twin);
  absl::StatusOr<std::string> StepSubject(Scheduler& scheduler, size_t max_attempts);
  absl::StatusOr<std::string> StepOneByOne(Machine& machine);
  std::string Summarise(const StepResult& step);
  void Observe(const Scheduler& scheduler, const Cause& cause);
  void OpenSubject();
  void CrashSubject();
  void CutPowerBetweenDecisions();
  void RequireEveryCallToFail(const absl::Status& failure);
  void SaveClocks();
  void RestartTwinIfTimeIsLost();
  std::string Difference();
  std::vector<std::string> StepOnFork();
  void Trace(std::string_view line) const;

  RigOptions options_;
  bool binds_expire_;
  Random random_;
  Time now_{std::chrono::system_clock::time_point(std::chrono::years(55))};
  bool clocks_saved_ = true;
  Machine subject_;
  Machine twin_;
  Invariants invariants_;
  // Follows the subject.
  Follower follower_;
  Tally tally_;

  std::optional<std::chrono::milliseconds> again_in_;
  std::vector<Effect> offers_;
  std::set<EffectId> open_at_recovery_;
  std::set<EffectId> offered_since_recovery_;
};

}  // namespace berth::test
