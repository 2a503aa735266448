// `berth schedule`: a host that carries out every effect at once.

#include <algorithm>
#include <map>
#include <set>
#include <thread>
#include <utility>

#include "schema/base/scalars.h"
#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "tools/cli/commands.h"
#include "tools/cli/input.h"
#include "tools/cli/open.h"
#include "tools/cli/provision.h"
#include "tools/cli/schedule_result.h"
#include "tools/output/terminal.h"
#include "tools/output/wording.h"

namespace berth::cli {
namespace {

// Each step costs a sync, but the progress line moves only between steps.
constexpr size_t kAttemptsPerStep = 2048;

void Warn(ScheduleResult& result, std::string warning) {
  Note("warning: " + warning);
  result.warnings.push_back(std::move(warning));
}

// Works in rounds: it decides until nothing can move, then settles every effect in one commit. No decision ever sees
// half of a round settled, so a run that is killed and repeated ends as an uninterrupted one would.
class InstantHost {
 public:
  InstantHost(Target& target, Time& now, ScheduleResult& result)
      : target_(target), now_(now), result_(result), actions_(result.actions) {}

  // Schedules now, at each timer within `elapse`, and at its end.
  absl::Status Run(bool confirm, std::chrono::milliseconds elapse) {
    while (true) {
      BERTH_RETURN_IF_ERROR(confirm ? ScheduleAndConfirm() : Decide());
      if (elapse.count() == 0) return confirm && !left_open_ ? absl::OkStatus() : ForgetWithdrawn();
      const std::chrono::milliseconds wait = std::min(elapse, again_in_.value_or(elapse));
      now_.wall += wait;
      now_.monotonic += wait;
      elapse -= wait;
    }
  }

 private:
  absl::Status ScheduleAndConfirm() {
    while (true) {
      const size_t first = actions_.size();
      BERTH_RETURN_IF_ERROR(Decide());
      if (actions_.size() == first) return absl::OkStatus();
      BERTH_RETURN_IF_ERROR(Confirm(first));
    }
  }

  absl::Status ForgetWithdrawn() {
    // A later decision may have withdrawn an effect.
    BERTH_ASSIGN_OR_RETURN(const std::vector<Effect> open, target_.OpenEffects());
    std::erase_if(actions_, [&](const Action& action) {
      return !action.done && !std::ranges::binary_search(open, action.id, {}, &Effect::id);
    });
    return absl::OkStatus();
  }

  absl::Status Decide() {
    while (true) {
      BERTH_ASSIGN_OR_RETURN(StepResult step, target_.Step(now_, kAttemptsPerStep));
      for (Effect& effect : step.effects) {
        actions_.emplace_back(effect);
        if (effect.type == EffectType::kProvision) provisions_.emplace(effect.id, std::move(effect));
      }
      if (!step.not_called.empty() && !std::exchange(warned_, true))
        Warn(result_, Cat("a dry run does not ask ", Enumerated(step.not_called),
                          " to bind, and takes its consent for granted"));
      again_in_ = step.again_in;
      if (step.again_in != std::chrono::milliseconds(0)) return absl::OkStatus();
      progress_.Show(Cat("Scheduling: ", actions_.size(), " decided, ", target_.metrics().active_pods, " to try"));
    }
  }

  absl::Status Confirm(size_t first) {
    // Recovered effects and new ones are settled in the order of their making.
    const auto round = actions_.begin() + static_cast<std::ptrdiff_t>(first);
    if (!std::ranges::is_sorted(round, actions_.end(), {}, &Action::id))
      std::ranges::sort(round, actions_.end(), {}, &Action::id);
    Batch batch;
    BERTH_ASSIGN_OR_RETURN(std::vector<EffectId> refused, Provision(batch));
    BERTH_ASSIGN_OR_RETURN(const std::set<std::string> silent, SilentNodes(first));
    for (size_t i = first; i < actions_.size(); ++i) {
      Action& action = actions_[i];
      if (action.done || std::ranges::binary_search(refused, action.id)) continue;
      if (action.type == EffectType::kEvict && (silent.contains(action.node) || MayRunElsewhereNext(action))) {
        left_open_ = true;
        continue;
      }
      action.done = true;
      batch.Settle(action.id, Outcome::kDone);
    }
    BERTH_ASSIGN_OR_RETURN(CommitResult result, target_.Commit(std::move(batch)));
    Forget(first, std::move(refused));
    Forget(first, std::move(result.already_closed));
    return absl::OkStatus();
  }

  // Nobody can say that a pod on one of these has stopped, so its eviction stays open until the node is fenced.
  absl::StatusOr<std::set<std::string>> SilentNodes(size_t first) const {
    std::set<std::string> silent;
    const auto evicts = [](const Action& action) { return action.type == EffectType::kEvict; };
    if (std::none_of(actions_.begin() + static_cast<std::ptrdiff_t>(first), actions_.end(), evicts)) return silent;
    if (target_.metrics().down_nodes == 0) return silent;
    BERTH_ASSIGN_OR_RETURN(const std::vector<NodeUsage> nodes, target_.ListNodeUsage());
    for (const NodeUsage& node : nodes) {
      if (node.unreachable) silent.insert(node.name);
    }
    return silent;
  }

  // The same goes for a lost pod, but for a DaemonSet's, which no other node will be given.
  bool MayRunElsewhereNext(const Action& eviction) const {
    if (target_.metrics().lost_pods == 0) return false;
    const size_t slash = eviction.subject.find('/');
    const ObjectRef ref{"Pod", eviction.subject.substr(0, slash), eviction.subject.substr(slash + 1)};
    const schema::Json pod = GetManifest(target_, ref).value_or(schema::Json());
    return AtPath(pod, "status.berth.state").text() == "lost" &&
           std::ranges::none_of(AtPath(pod, "metadata.ownerReferences").items(),
                                [](const schema::Json& owner) { return owner.At("kind").text() == "DaemonSet"; });
  }

  // Adds a volume to `batch` for each provision. Returns those that it had to refuse, in order.
  absl::StatusOr<std::vector<EffectId>> Provision(Batch& batch) {
    std::vector<EffectId> refused;
    if (provisions_.empty()) return refused;
    // One that has been withdrawn since it was offered must not get a volume.
    BERTH_ASSIGN_OR_RETURN(const std::vector<Effect> open, target_.OpenEffects());
    for (const auto& [id, effect] : std::exchange(provisions_, {})) {
      if (!std::ranges::binary_search(open, id, {}, &Effect::id)) continue;
      const absl::StatusOr<std::string> volume = ProvisionedVolume(target_, effect);
      if (absl::IsNotFound(volume.status())) {
        Warn(result_, Cat("cannot provision ", FullName(effect.claim), ": ", volume.status().message()));
        batch.Settle(id, Outcome::kRefused, std::string(volume.status().message()));
        refused.push_back(id);
        continue;
      }
      BERTH_RETURN_IF_ERROR(volume.status());
      BERTH_RETURN_IF_ERROR(batch.Apply(*volume, {.source = "the volume for " + FullName(effect.claim)}));
    }
    return refused;
  }

  void Forget(size_t first, std::vector<EffectId> ids) {
    std::ranges::sort(ids);
    const auto listed = [&](const Action& action) { return std::ranges::binary_search(ids, action.id); };
    actions_.erase(std::remove_if(actions_.begin() + first, actions_.end(), listed), actions_.end());
  }

  Target& target_;
  // What the target's clock reads.
  Time& now_;
  std::optional<std::chrono::milliseconds> again_in_;
  ScheduleResult& result_;
  std::deque<Action>& actions_;
  std::map<EffectId, Effect> provisions_;
  bool left_open_ = false;
  bool warned_ = false;
  ProgressLine progress_;
};

// The host is not offered a bind that an extender has carried out, but it belongs in the result.
void RecordExtenderBinds(Options& options, ScheduleResult& result) {
  options.connect_extender = [connect = options.connect_extender, &result](std::string_view entry) {
    absl::StatusOr<Extender> extender = connect(entry);
    if (!extender.ok() || !extender->bind) return extender;
    extender->bind = [bind = extender->bind, &result](const Effect& effect, std::string& reason) {
      const Outcome outcome = bind(effect, reason);
      if (outcome == Outcome::kDone) result.actions.emplace_back(effect).done = true;
      if (outcome == Outcome::kSent)
        Warn(result, Cat("the bind of ", FullName(effect.pod), " may have failed: ", reason));
      return outcome;
    };
    return extender;
  };
}

absl::Status AddUnfinished(const Target& target, ScheduleResult& result) {
  const Metrics metrics = target.metrics();
  if (metrics.active_pods + metrics.backoff_pods + metrics.unschedulable_pods + metrics.gated_pods +
          metrics.lost_pods ==
      0)
    return absl::OkStatus();
  BERTH_ASSIGN_OR_RETURN(std::vector<PodStatus> pods, target.ListPodStatus());
  for (PodStatus& pod : pods) {
    if (IsPending(pod) || pod.lost) (pod.lost ? result.lost : result.pending).push_back(std::move(pod));
  }
  return absl::OkStatus();
}

absl::StatusOr<std::chrono::milliseconds> ElapseOf(const Arguments& arguments, Time now) {
  if (arguments.elapse.empty()) return std::chrono::milliseconds(0);
  constexpr std::chrono::hours kLongest(366 * 24);
  const std::chrono::milliseconds elapse(schema::ParseDurationMs(arguments.elapse).value_or(-1));
  if (elapse.count() >= 0 && elapse <= kLongest && now.wall <= WallTime::max() - elapse) return elapse;
  return UsageError(
      Cat("--elapse: \"", arguments.elapse, "\" is not a duration of up to a year, such as 90s or 2h30m"));
}

// By the Job's name: its pods that are active or have succeeded.
absl::StatusOr<std::map<std::string, int64_t>> StrengthOfJobs(const Target& target) {
  std::map<std::string, int64_t> strengths;
  BERTH_RETURN_IF_ERROR(target.ForEach({"Job"}, [&](const Object& job) -> absl::Status {
    BERTH_ASSIGN_OR_RETURN(const schema::Json json, ManifestOf(job));
    strengths[FullName(job.ref)] = AtPath(json, "status.active").AsInt() + AtPath(json, "status.succeeded").AsInt();
    return absl::OkStatus();
  }));
  return strengths;
}

// Other workloads replace a lost pod at once, and that is then pending if it does not fit. Returns how many Jobs have
// not.
absl::StatusOr<size_t> WarnOfWeakenedJobs(const Target& target, const std::map<std::string, int64_t>& before,
                                          ScheduleResult& result) {
  BERTH_ASSIGN_OR_RETURN(const auto after, StrengthOfJobs(target));
  size_t weakened = 0;
  for (const auto& [job, strength] : after) {
    if (!before.contains(job) || strength >= before.at(job)) continue;
    Warn(result,
         Cat("Job ", job,
             " has not replaced the pods that it lost: it has failed, or is in a backoff that --elapse 10m lets pass"));
    ++weakened;
  }
  return weakened;
}

// The pods that a quota has refused do not exist, so they are not among the pending.
absl::Status CheckNoPodIsRefused(const Target& target) {
  BERTH_ASSIGN_OR_RETURN(const std::vector<Object> quotas, target.List({"ResourceQuota"}));
  if (quotas.empty()) return absl::OkStatus();
  for (const char* kind : {"Deployment", "ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job"}) {
    BERTH_RETURN_IF_ERROR(target.ForEach({kind}, [&](const Object& workload) -> absl::Status {
      BERTH_ASSIGN_OR_RETURN(const schema::Json json, ManifestOf(workload));
      for (const schema::Json& condition : AtPath(json, "status.conditions").items()) {
        if (condition.At("type").text() != "ReplicaFailure") continue;
        return absl::FailedPreconditionError(
            Cat(kind, " ", FullName(workload.ref),
                " is short of pods, and --strict is set: ", condition.At("message").text()));
      }
      return absl::OkStatus();
    }));
  }
  return absl::OkStatus();
}

absl::Status CheckAllArePlaced(const Target& target, const ScheduleResult& result, size_t weakened_jobs) {
  const auto refuse = [](std::string_view what) {
    return absl::FailedPreconditionError(Cat(what, ", and --strict is set"));
  };
  if (!result.lost.empty()) return refuse(Cat(Counted(result.lost.size(), "pod"), " lost"));
  if (weakened_jobs > 0) return refuse(Cat(Counted(weakened_jobs, "Job"), " short of pods"));
  if (!result.pending.empty()) return refuse(Cat(Counted(result.pending.size(), "pod"), " pending"));
  return CheckNoPodIsRefused(target);
}

absl::Status LoseNodes(Target& target, const std::string& selector) {
  if (selector.empty()) return UsageError("--without-nodes is empty");
  BERTH_ASSIGN_OR_RETURN(const std::vector<Object> nodes, target.List({"Node", "", selector}));
  if (nodes.empty()) return absl::NotFoundError(Cat("--without-nodes: no node has the labels ", selector));
  std::vector<std::string> names;
  size_t pods = 0;
  for (const Object& node : nodes) {
    BERTH_ASSIGN_OR_RETURN(const FenceResult fenced, target.Fence(node.ref.name));
    pods += fenced.deleted.size() + fenced.requeued.size();
    names.push_back(node.ref.name);
  }
  Note(Cat("Without ", Enumerated(names, 10), ", and ", Counted(pods, "pod"), " there:"));
  return absl::OkStatus();
}

bool ShouldConfirm(const Arguments& arguments, const StoreInfo& store) {
  if (arguments.no_confirm) return false;
  if (store.host == kProgramHost || arguments.force) return true;
  Note(Cat("This store belongs to \"", store.host, "\", so its effects are left open for it; --force confirms them."));
  return false;
}

// A running host decides for itself. This gives it the time to try each pod, so that those which wait can say why.
absl::Status AwaitHost(Target& target) {
  constexpr std::chrono::seconds kPatience(10);
  Note(Cat("\"", target.info().host, "\" is running, and makes the decisions; `berth history` shows them."));
  const auto deadline = std::chrono::steady_clock::now() + kPatience;
  while (target.metrics().active_pods > 0 && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
    BERTH_RETURN_IF_ERROR(target.Refresh());
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status RunSchedule(const Arguments& arguments) {
  if (arguments.without_nodes && !arguments.dry_run) return UsageError("--without-nodes goes with --dry-run");
  ScheduleResult result;
  const bool creates = !arguments.files.empty() || !arguments.config.empty() || !arguments.preset.empty();
  BERTH_ASSIGN_OR_RETURN(Options options,
                         OptionsOf(arguments, creates ? OpenMode::kCreateIfMissing : OpenMode::kMustExist));
  BERTH_ASSIGN_OR_RETURN(Batch batch, ReadBatch(arguments));
  RecordExtenderBinds(options, result);
  Time now = options.clock();
  options.clock = [&now] { return now; };
  BERTH_ASSIGN_OR_RETURN(const std::chrono::milliseconds elapse, ElapseOf(arguments, now));
  BERTH_ASSIGN_OR_RETURN(auto target, OpenTarget(options));
  now = target->host_time().value_or(now);
  if (target->info().paused) {
    return absl::FailedPreconditionError(
        Cat(arguments.db, " is paused after a restore: apply what is really running, then run `berth resume`"));
  }
  BERTH_RETURN_IF_ERROR(CheckHasHost(target->info(), arguments));
  if (target->info().host.empty()) {
    target.reset();
    options.if_foreign = IfForeign::kTakeOver;
    BERTH_ASSIGN_OR_RETURN(target, Target::Open(options));
  }
  if (!arguments.elapse.empty() && !arguments.dry_run && target->info().host != kProgramHost) {
    return absl::FailedPreconditionError(
        Cat("--elapse would end the waits of \"", target->info().host, "\", whose store this is, before their time"));
  }
  if (target->is_live() && (arguments.force || !arguments.elapse.empty())) {
    return absl::FailedPreconditionError(
        Cat("\"", target->info().host, "\" is running, so it alone carries out its effects and ends its waits"));
  }
  if (!arguments.files.empty()) {
    BERTH_ASSIGN_OR_RETURN(result.applied, CommitAndWarn(*target, std::move(batch), arguments));
    result.warnings = result.applied->warnings;
  }
  std::map<std::string, int64_t> jobs;
  if (arguments.without_nodes) {
    BERTH_ASSIGN_OR_RETURN(jobs, StrengthOfJobs(*target));
    BERTH_RETURN_IF_ERROR(LoseNodes(*target, *arguments.without_nodes));
  }
  if (target->is_live()) {
    result.left_to_host = true;
    BERTH_RETURN_IF_ERROR(AwaitHost(*target));
  } else {
    const bool confirm = ShouldConfirm(arguments, target->info());
    InstantHost host(*target, now, result);
    BERTH_RETURN_IF_ERROR(host.Run(confirm, elapse));
  }
  BERTH_RETURN_IF_ERROR(AddUnfinished(*target, result));
  BERTH_ASSIGN_OR_RETURN(const size_t weakened, jobs.empty() ? 0 : WarnOfWeakenedJobs(*target, jobs, result));
  result.pods = target->metrics().pods;
  PrintScheduleResult(result, arguments);
  // The result need not wait for the store to close.
  BERTH_RETURN_IF_ERROR(FlushOutput());
  return arguments.strict ? CheckAllArePlaced(*target, result, weakened) : absl::OkStatus();
}

}  // namespace berth::cli
