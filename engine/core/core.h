// One step: changes and time in, records and effects out. It does no I/O, reads no clock and starts no thread.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <optional>
#include <vector>

#include "berth/scheduler.h"
#include "engine/core/batch_contents.h"
#include "engine/core/gangs.h"
#include "engine/core/intake.h"

namespace berth::core {

// After any call that changes something, the caller commits journal().Seal(), and then calls Committed. A call that
// fails has changed nothing.
class Core {
 public:
  // Builds the profiles. `options` gives the plugins and extenders; `warnings` gets the configuration's.
  static absl::StatusOr<std::unique_ptr<Core>> Make(Settings settings, const Options& options,
                                                    std::vector<std::string>& warnings);

  State& state() { return state_; }
  Journal& journal() { return journal_; }
  Metrics& metrics() { return metrics_; }

  // Recovery: state().Load for every record, family by family, and then this. DataLoss if records are missing.
  absl::Status CheckCounts() const;
  // Ends recovery. Wall time that has passed since the last commit shortens backoff.
  void GoLive(int64_t wall_ms);
  void ReserveAgain();
  // Stores the settings, and has everything looked at again in their light.
  void StoreSettings();
  // Withdraws every open effect and hold, and pauses. Effect ids go on from no lower than `first_effect`.
  void BeginEpoch(uint64_t first_effect);
  void Resume();

  void AdvanceTime(int64_t wall_ms, int64_t elapsed_ms);
  void Committed();

  absl::StatusOr<CommitResult> Commit(Batch::Contents batch);
  absl::Status Evict(Pod& pod);
  absl::Status Cordon(std::string_view name, bool unschedulable);
  absl::StatusOr<DrainResult> Drain(std::string_view name);
  // Without a `rejection`, allows.
  absl::Status EndWait(Pod& pod, std::string_view plugin, std::optional<std::string_view> rejection);

  void FireTimers();
  // Tries the next pod or gang. False if there is none.
  bool ScheduleNext();
  // How long until there is something to do, if nothing else changes.
  std::optional<int64_t> IdleMs() const;

  // With its canonical kind, and a namespace exactly if that has one. NotFound if there is no such object.
  absl::StatusOr<ObjectRef> Resolve(const ObjectRef& ref) const;
  // Aborted if `if_uid` is set and is not its UID.
  absl::StatusOr<Pod*> FindPod(const ObjectRef& ref, std::string_view if_uid = {}) const;

  Explanation Explain(Pod& pod, const ExplainOptions& options);
  absl::StatusOr<std::vector<Explanation>> Explain(Batch::Contents batch, const ExplainOptions& options);

 private:
  Core() = default;

  absl::Status Validate(Batch::Contents& batch) const;
  void Settle(const Batch::Contents::Settle& settle);
  // Lets controllers and waiting pods hear of what has changed, until nothing more does.
  void Converge();
  void ReviewEverything();
  void Fire(const std::string& key);
  void ScheduleAlone(Pod& pod);
  void Fail(Pod& pod, const framework::Hold& cause);
  void ExplainAlone(Pod& pod, const ExplainOptions& options, Explanation& explanation);

  State state_;
  Metrics metrics_;
  Journal journal_{state_};
  Lifecycle lifecycle_{state_, journal_, metrics_};
  Intake intake_{state_, journal_, lifecycle_};
  preemption::Preemptor preemptor_;
  Gangs gangs_{state_, journal_, lifecycle_, preemptor_, metrics_};
  int64_t stored_hold_clock_ms_ = 0;
};

}  // namespace berth::core
