#include "engine/core/workload_controller.h"

#include "engine/cluster/trial.h"
#include "engine/core/workload_notes.h"
#include "engine/framework/attempt.h"
#include "engine/workloads/job.h"
#include "engine/workloads/pod_maker.h"
#include "engine/workloads/revision.h"
#include "schema/base/status_macros.h"

namespace berth::core {
namespace {

using workloads::NewPod;
using workloads::Workload;

// Followed by the pod's key. Its count is the refusals so far.
constexpr std::string_view kEvictRetryTimer = "workload-evict/";
// The one note that has a due time.
constexpr std::string_view kRetryNote = "retry";
// After this long without a failure, backoff starts again from its shortest.
constexpr int64_t kForgetFailuresMs = 600'000;

const StoredObject* FindWorkload(const State& state, std::string_view key) {
  const StoredObject* object = state.cluster.catalog().Find(key);
  return object != nullptr && (*object)->body_type() == fb::Body::Workload ? object : nullptr;
}

std::string OwnerKeyOf(const Pod& pod) {
  const fb::OwnerReference& owner = OrEmpty(pod.shape->record().owner());
  return Cat(View(owner.kind()), "/", pod.namespace_name(), "/", View(owner.name()));
}

Timer RetryTimer(const State& state, int64_t attempts) {
  const auto counted = static_cast<uint32_t>(std::clamp<int64_t>(attempts, 1, UINT32_MAX));
  const int64_t delay_ms = queue::BackoffMs(counted, state.initial_backoff_ms, state.max_backoff_ms);
  return {state.header.retry_clock_ms + std::max<int64_t>(delay_ms, 1), true, attempts};
}

class WorkloadReview {
 public:
  WorkloadReview(State& state, Journal& journal, Lifecycle& lifecycle, Intake& intake, const std::string& key)
      : state_(state), journal_(journal), lifecycle_(lifecycle), intake_(intake), key_(key) {}

  void Run() {
    const StoredObject* object = FindWorkload(state_, key_);
    for (const std::string& uid : NotedUids(state_, key_)) {
      if (object == nullptr || uid != object->uid()) Collect(uid, object != nullptr);
    }
    if (object != nullptr && workloads::DeploymentOver(state_.cluster.catalog(), key_).empty()) Keep(*object);
  }

 private:
  // The notes of a deleted workload last as long as its pods, so that an eviction that is refused is asked for again.
  void Collect(const std::string& uid, bool succeeded_by_another) {
    const auto [kind, path] = SplitKey(key_);
    const auto [namespace_name, name] = SplitKey(path);
    std::vector<Pod*> pods;
    workloads::AddPodsOf(state_.cluster, key_, uid, pods);
    if (kind == "Deployment") {
      if (!succeeded_by_another && ReadNotes(state_, key_, uid).adopted_by_name != 0) {
        workloads::AddStrayPodsOf(state_.cluster, namespace_name, name, {}, pods);
        std::ranges::sort(pods, cluster::ByArrival());
      }
      for (const StoredObject* set : workloads::ReplicaSetsOf(state_.cluster.catalog(), namespace_name, name, uid)) {
        intake_.Delete("ReplicaSet", namespace_name, std::string(set->name()));
      }
    }
    if (pods.empty()) DeleteNotes(state_, journal_, key_, uid);
    for (Pod* pod : pods) Retire(*pod, fb::EvictReason::ScaledDown);
  }

  void Keep(const StoredObject& object) {
    Workload workload = workloads::Gather(state_.cluster, object, ReadNotes(state_, key_, object.uid()));
    workloads::Plan plan = PlanWorkload(state_.cluster, workload,
                                        [&](const Pod& pending, Pod& placed) { return FitsInstead(pending, placed); });
    BackOffFromFailures(workload, plan);
    // First, since removing a pod may add to them.
    WriteNotes(state_, journal_, key_, object.uid(), workload.notes);
    for (const workloads::Retirement& retirement : plan.retire) Retire(*retirement.pod, retirement.reason);
    if (plan.create.empty()) return;
    workloads::PodMaker maker(workload);
    for (const NewPod& pod : plan.create) {
      const absl::Status status = Create(maker, object.namespace_name(), pod);
      if (status.ok()) continue;
      // A name or a size that was within its limit in the workload may not be in the pod.
      return journal_.AddHistory(SplitKey(key_).second, "error", {},
                                 Cat(key_, " cannot make a pod: ", status.message()));
    }
  }

  bool FitsInstead(const Pod& pending, Pod& placed) {
    NodeInfo* node = placed.node;
    if (node == nullptr || !node->exists() || !pending.queue || state_.framework.HoldOn(pending)) return false;
    cluster::Trial trial(state_.cluster);
    trial.Unplace(placed);
    return framework::Attempt(state_.framework, pending).Check(*node).ok();
  }

  // Takes out of the plan the pods that must wait.
  void BackOffFromFailures(Workload& workload, workloads::Plan& plan) {
    workloads::Notes& notes = workload.notes;
    const std::string timer = NoteKey(key_, workload.object.uid(), kRetryNote);
    if (plan.failures > notes.failures_met && std::ranges::any_of(plan.create, &NewPod::retry) &&
        state_.timers.Find(timer) == nullptr) {
      const int64_t now_ms = state_.header.retry_clock_ms;
      notes.backoffs = now_ms - notes.backed_off_ms > kForgetFailuresMs ? 1 : notes.backoffs + 1;
      notes.backed_off_ms = now_ms;
      journal_.PutTimer(timer, RetryTimer(state_, notes.backoffs));
    }
    notes.failures_met = plan.failures;
    if (state_.timers.Find(timer) != nullptr) std::erase_if(plan.create, [](const NewPod& pod) { return pod.retry; });
  }

  void Retire(Pod& pod, fb::EvictReason reason) {
    if (!workloads::MayBeRunning(pod)) return lifecycle_.Remove(pod, NameOf(static_cast<EvictReason>(reason)));
    const Timer* refusal = state_.timers.Find(Cat(kEvictRetryTimer, pod.key));
    if (refusal == nullptr || !refusal->due_ms) lifecycle_.Evict(pod, reason);
  }

  absl::Status Create(workloads::PodMaker& maker, std::string_view namespace_name, const NewPod& pod) {
    // A StatefulSet waits for a stranger that has its pod's name.
    const std::string name = maker.NameOf(pod);
    if (!name.empty() && pod.replaces == nullptr && intake_.UidOf("Pod", namespace_name, name)) return absl::OkStatus();
    BERTH_ASSIGN_OR_RETURN(schema::Manifest manifest, maker.MakePod(pod));
    if (pod.replaces != nullptr) lifecycle_.Remove(*pod.replaces, "replaced");
    for (schema::Manifest& claim : maker.MakeClaims(pod)) {
      if (!intake_.UidOf("PersistentVolumeClaim", namespace_name, claim.object->metadata->name)) {
        intake_.Apply(std::move(claim));
      }
    }
    intake_.Apply(std::move(manifest));
    return absl::OkStatus();
  }

  State& state_;
  Journal& journal_;
  Lifecycle& lifecycle_;
  Intake& intake_;
  const std::string& key_;
};

}  // namespace

void NoteTemplates(State& state, Journal& journal, uint64_t sequence) {
  if (!state.settings.workload_controllers) return;
  for (const std::string& key : state.changes.workloads) {
    const StoredObject* object = FindWorkload(state, key);
    if (object == nullptr) continue;
    workloads::Notes notes = ReadNotes(state, key, object->uid());
    const int64_t before = std::exchange(notes.revision, workloads::RevisionOf(object->body<fb::Workload>()));
    if (before == notes.revision) continue;
    if (before != 0) notes.revised_at = static_cast<int64_t>(std::max<uint64_t>(sequence, 1));
    WriteNotes(state, journal, key, object->uid(), notes);
  }
}

void TouchAllWorkloads(State& state, Journal& journal) {
  state.cluster.catalog().ForEach("", [&](const StoredObject& object) {
    if (object->body_type() != fb::Body::Workload) return;
    state.changes.workloads.insert(Cat(View(object->kind()), "/", object.namespace_name(), "/", object.name()));
  });
  state.timers.ForEach(kWorkloadNotes, [&](const std::string& key, const Timer&) {
    state.changes.workloads.emplace(WorkloadOfNote(key));
  });
  NoteTemplates(state, journal, state.header.sequence);
}

void ReviewWorkloads(State& state, Journal& journal, Lifecycle& lifecycle, Intake& intake, const Changes& changes) {
  if (!state.settings.workload_controllers || state.header.paused) return;
  std::set<std::string> keys = changes.workloads;
  for (const std::string& key : changes.workloads) {
    if (std::string over = workloads::DeploymentOver(state.cluster.catalog(), key); !over.empty()) {
      keys.insert(std::move(over));
    }
  }
  if ((changes.events & cluster::kLayoutChanged) != 0) {
    state.cluster.catalog().ForEach("DaemonSet/", [&](const StoredObject& object) {
      keys.insert(Cat("DaemonSet/", object.namespace_name(), "/", object.name()));
    });
  }
  // "Deployment" comes before "ReplicaSet", so a deleted one takes its sets with it before they act on their own.
  for (const std::string& key : keys) WorkloadReview(state, journal, lifecycle, intake, key).Run();
}

void FireWorkloadTimer(State& state, Journal& journal, const std::string& key) {
  if (key.starts_with(kWorkloadNotes)) {
    state.changes.workloads.emplace(WorkloadOfNote(key));
    return journal.DeleteTimer(key);
  }
  const Pod* pod = state.cluster.FindPod(SplitKey(key).second);
  if (pod == nullptr) return journal.DeleteTimer(key);
  state.changes.workloads.insert(OwnerKeyOf(*pod));
  journal.PutTimer(key, {.count = state.timers.Find(key)->count});
}

void NotePodRemoval(State& state, Journal& journal, const Pod& pod) {
  journal.DeleteTimer(Cat(kEvictRetryTimer, pod.key));
  if (!state.settings.workload_controllers) return;
  // A StatefulSet may be waiting for the name.
  std::string set = Cat("StatefulSet/", std::string_view(pod.key).substr(0, pod.key.rfind('-')));
  if (FindWorkload(state, set) != nullptr) state.changes.workloads.insert(std::move(set));

  if (!pod.finished() || !pod.shape->IsOwnedBy("Job")) return;
  const std::string key = OwnerKeyOf(pod);
  const StoredObject* job = FindWorkload(state, key);
  if (job == nullptr || job->uid() != View(pod.shape->record().owner()->uid())) return;
  workloads::Notes notes = ReadNotes(state, key, job->uid());
  workloads::CountFinishedPod(job->body<fb::Workload>(), pod, notes);
  WriteNotes(state, journal, key, job->uid(), notes);
}

void NoteEvictionRefused(State& state, Journal& journal, const Pod& pod) {
  const fb::EvictReason reason = state.effects.Find(pod.evict_effect)->reason;
  if (reason != fb::EvictReason::ScaledDown && reason != fb::EvictReason::Replaced) return;
  const std::string key = Cat(kEvictRetryTimer, pod.key);
  const Timer* earlier = state.timers.Find(key);
  journal.PutTimer(key, RetryTimer(state, earlier != nullptr ? earlier->count + 1 : 1));
}

}  // namespace berth::core
