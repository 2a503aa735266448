#include "engine/controllers/workloads/workload_controller.h"

#include "engine/controllers/workloads/job.h"
#include "engine/controllers/workloads/pod_maker.h"
#include "engine/controllers/workloads/revision.h"
#include "engine/controllers/workloads/workload_notes.h"
#include "engine/framework/attempt.h"
#include "schema/base/scalars.h"
#include "schema/base/status_macros.h"
#include "schema/kinds.h"

namespace berth::workloads {
namespace {

// By the pod's key: how often the host has refused to evict it for its workload, and when to ask again.
constexpr state::NoteTable<int64_t> kEvictRefusals{{"workload-evict"}};
constexpr state::TimerKind kEvictRetry{{"workload-evict"}, state::Clock::kRetry};
// A workload's two timers: the backoff after a failed pod, and the making of pods that one commit had no room for.
constexpr std::string_view kRetry = "retry";
constexpr std::string_view kMore = "more";
// After this long without a failure, backoff starts again from its shortest.
constexpr int64_t kForgetFailuresMs = 600'000;

const StoredObject* FindWorkload(const State& state, std::string_view key) {
  const StoredObject* object = state.catalog().Find(key);
  return object != nullptr && (*object)->body_type() == fb::Body::Workload ? object : nullptr;
}

std::string OwnerKeyOf(const Pod& pod) {
  const fb::OwnerReference& owner = OrEmpty(pod.shape->record().owner());
  return Cat(View(owner.kind()), "/", pod.namespace_name(), "/", View(owner.name()));
}

class WorkloadReview {
 public:
  WorkloadReview(const State& state, Actions& actions, const std::string& key)
      : state_(state), actions_(actions), key_(key) {}

  void Run() {
    const StoredObject* object = FindWorkload(state_, key_);
    for (const std::string& uid : NotedUids(state_, key_)) {
      if (object == nullptr || uid != object->uid()) Collect(uid, object != nullptr);
    }
    if (object != nullptr && DeploymentOver(state_.catalog(), key_).empty()) Keep(*object);
  }

 private:
  // The notes of a deleted workload last as long as its pods, so that an eviction that is refused is asked for again.
  void Collect(const std::string& uid, bool succeeded_by_another) {
    const auto [kind, path] = SplitKey(key_);
    const auto [namespace_name, name] = SplitKey(path);
    std::vector<const Pod*> pods;
    AddPodsOf(state_.cluster(), key_, uid, pods);
    if (kind == "Deployment") {
      if (!succeeded_by_another && ReadNotes(state_, key_, uid).adopted_by_name != 0) {
        AddStrayPodsOf(state_.cluster(), namespace_name, name, {}, pods);
        std::ranges::sort(pods, cluster::ByArrival());
      }
      for (const StoredObject* set : ReplicaSetsOf(state_.catalog(), namespace_name, name, uid)) {
        actions_.Delete(RefOfManifestKey(ManifestKeyOf(*set)));
      }
    }
    if (pods.empty()) DeleteNotes(state_, actions_, key_, uid);
    for (const Pod* pod : pods) Retire(*pod, fb::EvictReason::ScaledDown);
  }

  void Keep(const StoredObject& object) {
    Workload workload = Gather(state_.cluster(), object, ReadNotes(state_, key_, object.uid()));
    Plan plan = PlanWorkload(state_.cluster(), workload,
                             [&](const Pod& pending, const Pod& placed) { return FitsInstead(pending, placed); });
    BackOffFromFailures(workload, plan);
    // First, since removing a pod may add to them.
    WriteNotes(state_, actions_, key_, object.uid(), workload.notes);
    for (const Retirement& retirement : plan.retire) Retire(*retirement.pod, retirement.reason);
    if (!plan.create.empty()) NoteError(object, CreateAll(workload, plan.create));
  }

  bool FitsInstead(const Pod& pending, const Pod& placed) {
    const cluster::NodeInfo* node = placed.node;
    if (node == nullptr || !node->exists() || !pending.queue || state_.framework().PreEnqueue(pending)) return false;
    cluster::Trial trial(state_.cluster());
    trial.Unplace(placed);
    return framework::Attempt(state_.framework(), pending).Check(*node).ok();
  }

  // Takes out of the plan the pods that must wait.
  void BackOffFromFailures(Workload& workload, Plan& plan) {
    Notes& notes = workload.notes;
    const std::string timer = SubjectOf(key_, workload.object.uid(), kRetry);
    const auto is_waiting = [&] { return state_.timers().Find(kWorkloadTimer, timer) != nullptr; };
    if (plan.failures > notes.failures_met && std::ranges::any_of(plan.create, &NewPod::retry) && !is_waiting()) {
      const int64_t now_ms = state_.Now(state::Clock::kRetry);
      notes.backoffs = notes.backed_off_ms < now_ms - kForgetFailuresMs ? 1 : notes.backoffs % INT32_MAX + 1;
      notes.backed_off_ms = now_ms;
      actions_.SetTimer(kWorkloadTimer, timer, state_.BackoffMs(notes.backoffs));
    }
    notes.failures_met = plan.failures;
    if (is_waiting()) std::erase_if(plan.create, [](const NewPod& pod) { return pod.retry; });
  }

  void Retire(const Pod& pod, fb::EvictReason reason) {
    if (!pod.may_be_running()) return actions_.pods().Remove(pod, NameOf(static_cast<EvictReason>(reason)));
    if (state_.timers().Find(kEvictRetry, pod.key) == nullptr) actions_.pods().Evict(pod, reason);
  }

  absl::Status CreateAll(const Workload& workload, const std::vector<NewPod>& pods) {
    PodMaker maker(workload);
    for (const NewPod& pod : pods) {
      if (!actions_.has_room()) {
        actions_.ContinueInNextCommit(kWorkloadTimer, SubjectOf(key_, workload.object.uid(), kMore));
        break;
      }
      BERTH_RETURN_IF_ERROR(Create(maker, workload.object.namespace_name(), pod));
    }
    return absl::OkStatus();
  }

  absl::Status Create(PodMaker& maker, std::string_view namespace_name, const NewPod& pod) {
    // A StatefulSet waits for a stranger that has its pod's name.
    const std::string name = maker.NameOf(pod);
    if (!name.empty() && pod.replaces == nullptr && state_.UidOf("Pod", namespace_name, name)) return absl::OkStatus();
    BERTH_ASSIGN_OR_RETURN(schema::Manifest manifest, maker.MakePod(pod));
    if (pod.replaces != nullptr) actions_.pods().Remove(*pod.replaces, "replaced");
    for (schema::Manifest& claim : maker.MakeClaims(pod)) {
      if (!state_.UidOf("PersistentVolumeClaim", namespace_name, claim.object->metadata->name))
        actions_.Apply(std::move(claim));
    }
    actions_.Apply(std::move(manifest));
    return absl::OkStatus();
  }

  // A name or a size that was within its limit in the workload may not be in the pod.
  void NoteError(const StoredObject& object, const absl::Status& status) {
    Notes notes = ReadNotes(state_, key_, object.uid());
    const auto error = status.ok() ? 0 : static_cast<int64_t>(schema::StableHash(ToStd(status.message())) | 1);
    if (std::exchange(notes.error, error) == error) return;
    WriteNotes(state_, actions_, key_, object.uid(), notes);
    if (!status.ok()) actions_.AddHistory(object, "error", Cat(key_, " cannot make a pod: ", status.message()));
  }

  const State& state_;
  Actions& actions_;
  const std::string& key_;
};

class WorkloadController final : public controllers::Controller, public lifecycle::PodObserver {
 public:
  explicit WorkloadController(controllers::Wiring& wiring) : Controller(wiring) {
    actions_.pods().AddObserver(*this);
    wiring.OnTimer(kWorkloadTimer,
                   [this](const std::string& subject) { actions_.Revisit(std::string(WorkloadOf(subject))); });
    wiring.OnTimer(kEvictRetry, [this](const std::string& pod_key) {
      const Pod* pod = state_.cluster().FindPod(pod_key);
      pod != nullptr ? actions_.Revisit(OwnerKeyOf(*pod)) : actions_.DeleteNote(kEvictRefusals, pod_key);
    });
  }

  void Reconcile(const state::Changes& changes) override {
    const std::set<std::string> keys = WorkloadsAmong(changes);
    for (const std::string& key : keys) NoteTemplate(key, changes.sequence_before);
    if (state_.header().paused) return;
    // "Deployment" comes before "ReplicaSet", so a deleted one takes its sets with it before they act on their own.
    for (const std::string& key : keys) WorkloadReview(state_, actions_, key).Run();
  }

  // With this status, a Job that is dumped and applied elsewhere does not run again what it has done.
  schema::Json StatusOf(const StoredObject& object) const override {
    if (View(object->kind()) != "Job") return {};
    const Notes progress =
        ProgressOf(Gather(state_.cluster(), object, ReadNotes(state_, ManifestKeyOf(object), object.uid())));
    schema::Json status;
    if (progress.end == kEndedElsewhere) return status;
    if (progress.succeeded > 0) status["succeeded"] = progress.succeeded;
    if (progress.failed > 0) status["failed"] = progress.failed;
    if (!progress.completed.empty()) status["completedIndexes"] = FormatIndexes(progress.completed);
    if (progress.end == kComplete)
      status["conditions"].Append(controllers::Condition("Complete", true, "CompletionsReached"));
    if (progress.end == kBackoffLimitExceeded) {
      status["conditions"].Append(controllers::Condition("Failed", true, "BackoffLimitExceeded"));
    }
    return status;
  }

 private:
  // Deleted ones too.
  std::set<std::string> WorkloadsAmong(const state::Changes& changes) const {
    std::set<std::string> keys;
    const auto add = [&](const StoredObject& object) {
      if (object->body_type() == fb::Body::Workload) keys.insert(ManifestKeyOf(object));
    };
    if (changes.everything) {
      state_.catalog().ForEach("", add);
      state_.notes().ForEach(kWorkloadNotes, "",
                             [&](std::string_view subject, int64_t) { keys.emplace(WorkloadOf(subject)); });
    } else if ((changes.wake.events & cluster::kLayoutChanged) != 0) {
      state_.catalog().ForEach("DaemonSet/", add);
    }
    for (const std::string& key : changes.objects) {
      if (schema::FamilyOf(SplitKey(key).first) != Family::kWorkloads) continue;
      keys.insert(key);
      if (std::string over = DeploymentOver(state_.catalog(), key); !over.empty()) keys.insert(std::move(over));
    }
    return keys;
  }

  // Adopted pods that arrived after `sequence` are taken to be of the new template.
  void NoteTemplate(const std::string& key, uint64_t sequence) {
    const StoredObject* object = FindWorkload(state_, key);
    if (object == nullptr) return;
    // Most reviews are for a pod, and hashing the template again would be most of their cost.
    if (std::exchange(noted_at_, state_.catalog().version()) != state_.catalog().version()) noted_.clear();
    if (!noted_.insert(key).second) return;
    Notes notes = ReadNotes(state_, key, object->uid());
    const int64_t before = std::exchange(notes.revision, RevisionOf(object->body<fb::Workload>()));
    if (before == notes.revision) return;
    if (before != 0) notes.revised_at = static_cast<int64_t>(std::max<uint64_t>(sequence, 1));
    WriteNotes(state_, actions_, key, object->uid(), notes);
  }

  void BeforeRemoval(const Pod& pod) override {
    actions_.CancelTimer(kEvictRetry, pod.key);
    actions_.DeleteNote(kEvictRefusals, pod.key);
    // A StatefulSet may be waiting for the name.
    std::string set = Cat("StatefulSet/", std::string_view(pod.key).substr(0, pod.key.rfind('-')));
    if (FindWorkload(state_, set) != nullptr) actions_.Revisit(std::move(set));

    if (!pod.finished() || !pod.shape->IsOwnedBy("Job")) return;
    const std::string key = OwnerKeyOf(pod);
    const StoredObject* job = FindWorkload(state_, key);
    if (job == nullptr || job->uid() != View(pod.shape->record().owner()->uid())) return;
    Notes notes = ReadNotes(state_, key, job->uid());
    CountFinishedPod(job->body<fb::Workload>(), pod, notes);
    WriteNotes(state_, actions_, key, job->uid(), notes);
  }

  void EvictionRefused(const Pod& pod, fb::EvictReason reason) override {
    if (reason != fb::EvictReason::ScaledDown && reason != fb::EvictReason::Replaced) return;
    const int64_t refusals = state_.notes().Find(kEvictRefusals, pod.key).value_or(0) % INT32_MAX + 1;
    actions_.PutNote(kEvictRefusals, pod.key, refusals);
    actions_.SetTimer(kEvictRetry, pod.key, state_.BackoffMs(refusals));
  }

  // The workloads whose templates have been noted while the catalog had this version.
  std::set<std::string> noted_;
  uint64_t noted_at_ = 0;
};

}  // namespace
}  // namespace berth::workloads

namespace berth::controllers {

std::unique_ptr<Controller> MakeWorkloadController(Wiring& wiring) {
  if (!wiring.state.settings().workload_controllers) return nullptr;
  return std::make_unique<workloads::WorkloadController>(wiring);
}

}  // namespace berth::controllers
