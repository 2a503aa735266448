// The store that a command acts on: opened by this program, or reached through the host that has it open. Its calls are
// the Scheduler's, so a command is written once and prints the same either way.
#pragma once

#include <memory>

#include "berth/scheduler.h"
#include "engine/operators/connection.h"

namespace berth::cli {

class Target {
 public:
  // Goes through the host if that has the lock; and for a dry run or a reader, if it has plugins that are not here.
  static absl::StatusOr<std::unique_ptr<Target>> Open(const Options& options);

  // The host's clocks, if the calls go through it.
  std::optional<Time> host_time() const;
  // It is a running host's own scheduler, which only that host may step.
  bool is_live() const { return host_ != nullptr && !info().dry_run; }

  absl::StatusOr<CommitResult> Commit(Batch batch);
  absl::StatusOr<DrainResult> Drain(std::string_view node, DrainOptions options);
  absl::StatusOr<FenceResult> Fence(std::string_view node);
  absl::StatusOr<RebalanceResult> Rebalance(const RebalanceOptions& options);
  absl::Status Resume();
  absl::StatusOr<UpgradeResult> Upgrade();
  absl::StatusOr<StepResult> Step(Time now, size_t max_attempts);

  absl::StatusOr<Object> Get(const ObjectRef& object) const;
  absl::StatusOr<std::vector<Object>> List(const Query& query) const;
  absl::Status ForEach(const Query& query, const std::function<absl::Status(Object)>& visit) const;
  absl::StatusOr<std::vector<Effect>> OpenEffects() const;
  absl::StatusOr<PodStatus> GetPodStatus(const ObjectRef& pod) const;
  absl::StatusOr<std::vector<PodStatus>> ListPodStatus() const;
  absl::StatusOr<std::vector<NodeUsage>> ListNodeUsage() const;
  absl::StatusOr<Explanation> Explain(const ObjectRef& pod, const ExplainOptions& options) const;
  absl::StatusOr<std::vector<Explanation>> Explain(Batch pods, const ExplainOptions& options) const;

  // Through a host, the last two are as of the last call or Refresh, and `metrics` has only the gauges.
  absl::Status Refresh();
  Metrics metrics() const { return own_ != nullptr ? own_->metrics() : host_->host().metrics; }
  StoreInfo info() const { return own_ != nullptr ? own_->info() : host_->host().info; }

 private:
  // engine/runtime/operator_service.cc has the other side.
  template <typename Result, typename... Arguments>
  absl::StatusOr<Result> Ask(std::string_view call, const Arguments&... arguments) const;

  // Options::host of this program, whose cordons and taints are not those of a host that it goes through.
  std::string author_;
  // Exactly one is set.
  std::unique_ptr<Scheduler> own_;
  std::unique_ptr<operators::Connection> host_;
};

}  // namespace berth::cli
