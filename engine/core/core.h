// One step: changes and time in, records and effects out. It reads no clock, starts no thread and writes no file.
#pragma once

#include <absl/status/statusor.h>

#include <exception>
#include <memory>
#include <optional>
#include <vector>

#include "berth/scheduler.h"
#include "engine/api/batch_contents.h"
#include "engine/api/settings.h"
#include "engine/controllers/nodes/node_controller.h"
#include "engine/controllers/rebalance/move_controller.h"
#include "engine/report/reporter.h"

namespace berth::core {

// The host's clocks.
struct Moment {
  int64_t wall_ms = 0;
  int64_t monotonic_ms = 0;
  // Names the boot that `monotonic_ms` counts from; 0 if that is not known.
  uint64_t boot = 0;
};

// What the caller must put on disk, as one commit, before it calls Advance and before anyone hears of it.
struct Ready {
  // Empty if nothing has changed.
  const RecordBatch& records;
  // The store's format must be at least this first.
  uint32_t format;
};

// What a fork takes over from its parent, and what says how far the change feed goes.
using state::Header;
using state::ReadChanges;

// The runtime's whole view of the engine. After a call that may change something, it commits `ready()`, and calls
// Advance. A call that returns an error has changed nothing; after one that throws, the Core must not be used.
class Core {
 public:
  struct Setup {
    Settings settings;
    // Reads a manifest as of the last commit.
    cluster::Manifests::Source stored_manifests;
    state::HistorySource stored_history;
    // The store is another host's; and some of that host's plugins or extenders are not here.
    bool visiting = false;
    bool lacks_plugins = false;
    // Nothing of the host's that acts is called. In a fork, the host's plugins have been configured already.
    bool dry_run = false;
    bool is_fork = false;
  };

  // Gives up the memory of a core that an exception has left half changed. Abseil's containers may be half way through
  // growing, so even destroying it could crash the host.
  static void Abandon(Core* core) noexcept;
  // Owns a core for the length of one call: an exception that leaves that call abandons it.
  struct Disposer {
    void operator()(Core* core) const { std::uncaught_exceptions() > exceptions ? Abandon(core) : delete core; }
    int exceptions = std::uncaught_exceptions();
  };
  using Scoped = std::unique_ptr<Core, Disposer>;

  // `options` gives the plugins and extenders; `warnings` gets the configuration's.
  static absl::StatusOr<Scoped> Make(Setup setup, const Options& options, std::vector<std::string>& warnings);

  // Recovery: Load for every record, family by family; then FinishLoading; then GoLive.

  absl::Status Load(Family family, std::string_view key, std::string_view value) {
    return journal_.Load(family, key, value);
  }
  // DataLoss if the header or other records are missing.
  absl::Status FinishLoading(uint64_t stored_commits);
  void GoLive(Moment now);
  // For a fork, whose parent's clocks have gone on since the commit that both are at.
  void GoLiveBeside(const state::Header& parent);
  // For a writer. `uid_seed` is for a store that has none, and `new_settings` has everything looked at again.
  void BeginWriting(uint64_t uid_seed, bool new_settings);

  // Restoring and repairing (epochs.cc).

  struct Epoch {
    // Effect ids and commit numbers go on from no lower than this.
    uint64_t first_number;
    // Makes UIDs and generated names differ from all that the original store, or another copy, may have given.
    uint64_t randomness;
    // The new epoch is above this one too.
    uint32_t after;
  };
  // Withdraws every open effect, assumption and nomination, and pauses.
  void BeginEpoch(const Epoch& epoch);
  // In place of FinishLoading, for what was salvaged: pauses, puts the header past the records, and says what is off.
  std::vector<std::string> MendHeader();
  // Deletes a record that belongs to no object.
  void Drop(Family family, std::string_view key) { journal_.Delete(family, key); }

  // The host's calls (calls.cc).

  absl::StatusOr<CommitResult> Apply(BatchContents batch);
  absl::Status SetPhase(const ObjectRef& pod, std::string_view uid, PodPhase phase, std::string_view message,
                        const PodHealth* health = nullptr);
  absl::Status Evict(const ObjectRef& pod, std::string_view if_uid);
  absl::StatusOr<DrainResult> Drain(std::string_view node, const DrainOptions& options);
  // Returns whether IdleMs may have become shorter, although nothing was written.
  absl::StatusOr<bool> Heartbeat(std::string_view node);
  absl::StatusOr<FenceResult> Fence(std::string_view node);
  absl::StatusOr<RebalanceResult> Rebalance(const RebalanceOptions& options);
  // Without a `rejection`, allows.
  absl::Status EndWait(const ObjectRef& pod, std::string_view if_uid, std::string_view plugin,
                       std::optional<std::string_view> rejection);
  absl::Status Wake(std::string_view plugin);
  // Has the next Step ask the host's plugins again about the pods that they have rejected.
  void DoubtPlugins() { doubts_plugins_ = true; }
  void Resume();
  // Upgrading: Reread for every stored manifest, and then FinishUpgrade.
  void Reread(std::string_view key, std::string_view manifest, UpgradeResult& result);
  void FinishUpgrade();

  // Time and scheduling.

  void AdvanceTime(Moment now);
  // Fires timers and makes attempts until nothing can move, `attempts_left` is 0 or the commit is full.
  void Step(size_t& attempts_left);
  // Goes on with work that controllers put off to the next commit. False if there is none.
  bool Continue();
  // How long until there is something to do, if nothing else changes.
  std::optional<int64_t> IdleMs() const;
  bool IsTimerDue() const;
  // Makes a commit happen for what has been waiting for one.
  void BeforeClose();

  // Output.

  Ready ready();
  bool has_records() const { return journal_.byte_size() > 0; }
  void Advance();
  // The effects that have become offerable since the last call. Only after Advance.
  std::vector<Effect> TakeOffers() { return journal_.TakeOffers(); }
  // The extender that is to carry out an open bind in the host's place, or null. Nothing if the bind has been closed.
  std::optional<const Extender*> BinderOf(EffectId bind) const;
  bool has_binders() const;
  // As in StepResult.
  const std::vector<std::string>& not_called() const { return not_called_; }

  const report::Reporter& reporter() const { return *reporter_; }
  // After a report: throws if memory ran out while it was undoing a trial.
  void CheckUnchanged() const;
  // The counters. The reporter fills in the gauges.
  const Metrics& metrics() const { return metrics_; }

 private:
  Core(Setup setup, state::Backoff backoff);

  // features.cc
  void AddFeatures();

  // Lets controllers and waiting pods hear of what has changed, until nothing more does.
  void Converge();
  void StopActing();
  void Settle(const BatchContents::Settle& settle);
  template <typename Change>
  absl::Status ChangePod(const ObjectRef& ref, std::string_view if_uid, Change change);

  // The earliest moment on the clock at which something is due.
  std::optional<int64_t> FirstDue(state::Clock clock) const;
  // Makes a commit happen if time has been served that is not on disk.
  void SaveClocks();
  // Each returns false if there was nothing to do.
  bool FireNext();
  bool ScheduleNext();
  const cluster::Pod* NextPod() const;
  void Fire(const std::string& key);
  void ScheduleAlone(const cluster::Pod& pod);
  bool WouldFailAgain(const cluster::Pod& pod);
  void AskPluginsAgain();
  void Fail(const cluster::Pod& pod, const framework::Rejection& cause);

  state::State state_;
  state::Journal journal_;
  Metrics metrics_;
  lifecycle::Lifecycle lifecycle_{journal_, metrics_};
  intake::Intake intake_;
  preemption::Preemptor preemptor_;
  controllers::Actions actions_{journal_, lifecycle_, intake_};
  controllers::Wiring wiring_{state_, actions_, intake_.admission(), intake_.deletion()};
  controllers::Controllers controllers_;
  controllers::GangController* gangs_ = nullptr;
  queues::QueueController* queues_ = nullptr;
  // Null without Settings::workload_controllers.
  controllers::NodeController* nodes_ = nullptr;
  controllers::MoveController* moves_ = nullptr;
  const bool visiting_;
  const bool lacks_plugins_;
  const bool dry_run_;
  std::vector<std::string> not_called_;
  std::optional<report::Reporter> reporter_;

  // The hold clock as the last commit has it.
  int64_t stored_hold_clock_ms_ = 0;
  // The next run could not measure the time that has passed from what the header says of the last.
  bool clocks_are_stale_ = false;
  bool doubts_plugins_ = false;
};

}  // namespace berth::core
