#include "tools/kube/term.h"

#include <algorithm>
#include <set>
#include <thread>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/kube/dispatcher.h"
#include "tools/kube/inbox.h"
#include "tools/kube/mirror.h"
#include "tools/kube/reflector.h"
#include "tools/kube/reporter.h"

namespace berth::kube {
namespace {

// Under load this lets many changes share a sync. A lone change does not wait.
constexpr std::chrono::milliseconds kShortestTurn(5);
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
    for (const Resource& resource : resources_) BERTH_RETURN_IF_ERROR(Follow(resource));
    while (!unlisted_.empty() && !stop.stop_requested()) inbox_.Run(Instant::max(), stop);
    if (stop.stop_requested()) return absl::OkStatus();
    BERTH_RETURN_IF_ERROR(Reconcile(tenure));

    while (!stop.stop_requested()) {
      const Instant began = Clock::now();
      BERTH_RETURN_IF_ERROR(Commit());
      BERTH_RETURN_IF_ERROR(Decide());
      BERTH_RETURN_IF_ERROR(dispatcher_.Dispatch());
      reporter_.Report();
      SleepUntil(began + kShortestTurn, stop);
      inbox_.Run(std::min({step_due_, dispatcher_.due(), reporter_.due()}), stop);
    }
    return context_.leading() ? Drain() : absl::OkStatus();
  }

 private:
  absl::Status Follow(const Resource& resource) {
    const std::string kind = resource.stored_kind;
    BERTH_RETURN_IF_ERROR(mirror_.Load(kind));
    unlisted_.insert(kind);
    const auto listed = [this, kind](std::vector<Change> objects) {
      inbox_.Post([this, kind, objects = std::move(objects)]() mutable {
        mirror_.Replace(kind, std::move(objects));
        unlisted_.erase(kind);
      });
    };
    const auto changed = [this](Change change) {
      inbox_.Post([this, change = std::move(change)]() mutable { mirror_.Add(std::move(change)); });
    };
    reflectors_.emplace_back([this, &resource, observer = Observer{listed, changed}](const std::stop_token& stop) {
      Reflect(context_, resource, observer, stop);
    });
    return absl::OkStatus();
  }

  absl::Status Reconcile(const Lease::Tenure& tenure) {
    Scheduler& scheduler = context_.scheduler;
    BERTH_RETURN_IF_ERROR(Commit());
    BERTH_RETURN_IF_ERROR(RefuseStaleEffects(tenure.unbroken));
    if (!tenure.record.empty()) BERTH_RETURN_IF_ERROR(scheduler.Apply(tenure.record));
    if (scheduler.info().paused) BERTH_RETURN_IF_ERROR(scheduler.Resume());
    const Metrics metrics = scheduler.metrics();
    context_.log(LogLevel::kInfo, Cat("scheduling: ", metrics.nodes, " nodes, ", metrics.pods, " pods, ",
                                      metrics.open_effects, " open effects"));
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
    for (const Change& change : changes) {
      if (change.ref.kind == "Pod") reporter_.Observe(change);
      if (change.ref.kind == "PersistentVolumeClaim") dispatcher_.Wake(change.ref);
    }
    return absl::OkStatus();
  }

  absl::Status Decide() {
    step_due_ = Instant::max();
    // No timer is needed: each errand that finishes posts to the inbox, which starts another turn.
    if (dispatcher_.saturated()) return absl::OkStatus();
    BERTH_ASSIGN_OR_RETURN(const StepResult result, context_.scheduler.Step(Time::Now(), kAttemptsInTurn));
    if (result.again_in) step_due_ = Clock::now() + *result.again_in;
    return absl::OkStatus();
  }

  // Lets requests in flight finish before the Lease is released, so that the next leader's lists show them.
  absl::Status Drain() {
    const Instant deadline = Clock::now() + kDrainTime;
    dispatcher_.Drain(deadline);
    inbox_.Run(Clock::now(), {});
    BERTH_RETURN_IF_ERROR(Commit());
    reporter_.Drain(deadline);
    return absl::OkStatus();
  }

  Context& context_;
  const std::vector<Resource> resources_ = WatchedResources();
  std::set<std::string> unlisted_;
  Instant step_due_;
  Inbox inbox_;
  Pacer pacer_{context_.settings.qps, context_.settings.burst};
  Mirror mirror_{context_};
  Reporter reporter_{context_, inbox_, pacer_};
  Dispatcher dispatcher_{context_, inbox_, pacer_, reporter_};
  std::vector<std::jthread> reflectors_;
};

}  // namespace

absl::Status Lead(Context& context, const Lease::Tenure& tenure, const std::stop_token& stop) {
  context.phase = Phase::kLoading;
  absl::Status status = Term(context).Run(tenure, stop);
  context.phase = Phase::kConnecting;
  return status;
}

}  // namespace berth::kube
