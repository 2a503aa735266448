#include "tools/kube/leader/term.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <set>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/kube/leader/dispatcher.h"
#include "tools/kube/leader/reporter.h"
#include "tools/kube/leader/status_writer.h"
#include "tools/kube/mirror/inbox.h"
#include "tools/kube/mirror/mirror.h"
#include "tools/kube/mirror/reflector.h"

namespace berth::kube {
namespace {

// Under load this lets many changes share a sync. A lone change does not wait.
constexpr std::chrono::milliseconds kShortestTurn(20);
constexpr size_t kAttemptsInTurn = 256;
constexpr std::chrono::seconds kDrainTime(3);

bool IsOverfull(const NodeUsage& node) {
  return std::ranges::any_of(node.resources,
                             [](const auto& entry) { return entry.second.requested > entry.second.allocatable; });
}

class Term {
 public:
  explicit Term(Context& context) : context_(context) {}

  absl::Status Run(const Lease::Tenure& tenure, const std::stop_token& stop) {
    BERTH_RETURN_IF_ERROR(mirror_.Load());
    reflectors_.Start();
    while (!reflectors_.loaded() && !stop.stop_requested()) {
      if (mirror_.full()) BERTH_RETURN_IF_ERROR(Commit());
      inbox_.Run(Instant::max(), stop);
    }
    if (stop.stop_requested()) return absl::OkStatus();
    BERTH_RETURN_IF_ERROR(Reconcile(tenure));

    while (!stop.stop_requested()) {
      const Instant began = Clock::now();
      BERTH_RETURN_IF_ERROR(Commit());
      BERTH_ASSIGN_OR_RETURN(std::vector<Effect> offered, Decide());
      BERTH_RETURN_IF_ERROR(dispatcher_.Dispatch(std::move(offered)));
      reporter_.Report();
      status_writer_.Write();
      if (step_due_ > Clock::now()) SleepUntil(began + kShortestTurn, stop);
      inbox_.Run(std::min({step_due_, dispatcher_.due(), reporter_.due(), status_writer_.due()}), stop);
    }
    return context_.leading() ? Drain() : absl::OkStatus();
  }

 private:
  absl::Status Reconcile(const Lease::Tenure& tenure) {
    Scheduler& scheduler = context_.scheduler;
    BERTH_RETURN_IF_ERROR(Commit());
    BERTH_RETURN_IF_ERROR(RefuseStaleEffects(tenure.unbroken));
    if (!tenure.record.empty()) BERTH_RETURN_IF_ERROR(scheduler.Apply(tenure.record));
    if (scheduler.info().paused) BERTH_RETURN_IF_ERROR(scheduler.Resume());
    const Metrics metrics = scheduler.metrics();
    context_.log(LogLevel::kInfo, Cat("scheduling: ", metrics.nodes, " nodes, ", metrics.pods, " pods, ",
                                      metrics.open_effects, " open effects"));
    events_.CatchUp(std::move(recent_binds_));
    context_.phase = Phase::kLeading;
    return absl::OkStatus();
  }

  // Committing the lists has closed each effect that the cluster shows as done. The others are repeated, unless another
  // leader or scheduler may have given their room away meanwhile.
  absl::Status RefuseStaleEffects(bool unbroken) {
    BERTH_ASSIGN_OR_RETURN(const std::vector<Effect> effects, context_.scheduler.OpenEffects());
    BERTH_ASSIGN_OR_RETURN(const std::vector<NodeUsage> nodes, context_.scheduler.ListNodeUsage());
    std::set<std::string> overfull;
    for (const NodeUsage& node : nodes) {
      if (IsOverfull(node)) overfull.insert(node.name);
    }
    Batch batch;
    for (const Effect& effect : effects) {
      if (!unbroken) {
        batch.Settle(effect.id, Outcome::kRefused, "another replica has led since this was decided");
      } else if (effect.type == EffectType::kBind && overfull.contains(effect.node)) {
        batch.Settle(effect.id, Outcome::kRefused, Cat("node ", effect.node, " has filled since this was decided"));
      }
    }
    return batch.empty() ? absl::OkStatus() : context_.scheduler.Commit(std::move(batch)).status();
  }

  absl::Status Commit() {
    BERTH_ASSIGN_OR_RETURN(const std::vector<Change> changes, mirror_.Commit(dispatcher_.TakeSettlements()));
    const int64_t recent = context_.phase == Phase::kLoading
                               ? absl::ToUnixSeconds(absl::Now() - absl::FromChrono(Events::kMemory))
                               : INT64_MAX;
    for (const Change& change : changes) {
      if (change.pod.bound_at > recent) recent_binds_.push_back({{change.ref, change.uid}, change.pod.node});
      status_writer_.Observe(change);
      dispatcher_.Observe(change);
      if (change.ref.kind == "Pod") reporter_.Observe(change);
      if (change.ref.kind == "ResourceClaim") claims_.Observe(change);
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::vector<Effect>> Decide() {
    step_due_ = Instant::max();
    // No timer is needed: each errand that finishes posts to the inbox, which starts another turn.
    if (dispatcher_.saturated()) return std::vector<Effect>();
    // An extender may take seconds over each pod, and neither the binds so far nor the watches should wait for more.
    const size_t attempts = context_.settings.extenders.empty() ? kAttemptsInTurn : 1;
    BERTH_ASSIGN_OR_RETURN(StepResult result, context_.scheduler.Step(Time::Now(), attempts));
    if (result.again_in) step_due_ = Clock::now() + *result.again_in;
    return std::move(result.effects);
  }

  // Lets requests in flight finish before the Lease is released, so that the next leader's lists show them.
  absl::Status Drain() {
    const Instant deadline = Clock::now() + kDrainTime;
    dispatcher_.Drain(deadline);
    inbox_.Run(Clock::now(), {});
    BERTH_RETURN_IF_ERROR(Commit());
    reporter_.Drain(deadline);
    events_.Drain(deadline);
    return absl::OkStatus();
  }

  Context& context_;
  // Those that the first list shows.
  std::vector<Events::Bind> recent_binds_;
  Instant step_due_;
  Inbox inbox_;
  Pacer pacer_{context_.settings.qps, context_.settings.burst};
  Mirror mirror_{context_};
  Events events_{context_};
  DeviceClaims claims_{context_, inbox_, pacer_, mirror_};
  Dispatcher dispatcher_{context_, inbox_, pacer_, events_, claims_};
  Reporter reporter_{context_, inbox_, pacer_, events_, mirror_.quarantine(), dispatcher_};
  StatusWriter status_writer_{context_, inbox_, pacer_};
  Reflectors reflectors_{context_, inbox_, mirror_.observer()};
};

}  // namespace

absl::Status Lead(Context& context, const Lease::Tenure& tenure, const std::stop_token& stop) {
  context.phase = Phase::kLoading;
  absl::Status status = Term(context).Run(tenure, stop);
  context.phase = Phase::kConnecting;
  return status;
}

}  // namespace berth::kube
