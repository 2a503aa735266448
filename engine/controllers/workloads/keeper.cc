#include "engine/controllers/workloads/keeper.h"

#include <absl/strings/numbers.h>

#include <algorithm>

#include "schema/base/scalars.h"

namespace berth::workloads {
namespace {

// When the last backoff began, on the retry clock.
constexpr std::string_view kBackedOffAt = "backed-off-ms";
// After this long without a failure, backoff starts again from its shortest.
constexpr int64_t kForgetFailuresMs = 600'000;

uint8_t StageOf(const Pod& pod) {
  if (!pod.may_be_running()) return 0;
  // A host need not report phases, and then a pod counts as running once it is bound.
  if (!pod.bound() || pod.phase == fb::PodPhase::Pending) return 1;
  return pod.phase == fb::PodPhase::Unknown ? 2 : 3;
}

int32_t DeletionCostOf(const Pod& pod) {
  const auto text = FindLabel(pod.shape->record().annotations(), "controller.kubernetes.io/pod-deletion-cost");
  int32_t cost = 0;
  return text && absl::SimpleAtoi(ToAbsl(*text), &cost) ? cost : 0;
}

uint64_t DigestWithoutReplicas(const StoredObject& workload) {
  const std::unique_ptr<fb::ObjectT> object(workload->UnPack());
  object->digest = 0;
  object->body.AsWorkload()->replicas = flatbuffers::nullopt;
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(fb::Object::Pack(builder, object.get()));
  return schema::StableHash(BytesOf(builder));
}

}  // namespace

std::unique_ptr<Keeper> Keeper::Make(const Setup& setup) {
  const std::string_view kind = View(setup.object->kind());
  std::unique_ptr<Keeper> keeper = kind == "Deployment"    ? MakeDeploymentKeeper(setup)
                                   : kind == "StatefulSet" ? MakeStatefulSetKeeper(setup)
                                   : kind == "DaemonSet"   ? MakeDaemonSetKeeper(setup)
                                   : kind == "Job"         ? MakeJobKeeper(setup)
                                                           : MakeReplicaKeeper(setup);
  for (const Pod* pod : keeper->household_.Gather()) keeper->Enrol(*pod);
  return keeper;
}

Keeper::Keeper(const Setup& setup)
    : state_(setup.state),
      actions_(setup.actions),
      object_(setup.object),
      key_(ManifestKeyOf(object_)),
      notes_(state_, actions_, key_, object_.uid()),
      household_(state_.cluster(), object_, notes_.Get(kAdoptedByName) != 0),
      revisions_(notes_, object_),
      hash_(RevisionLabelOf(View(object_->kind())).empty() ? 0 : notes_.Get(kTemplateHash)),
      uid_(object_.uid()),
      digest_(object_->digest()),
      unscaled_digest_(DigestWithoutReplicas(object_)),
      label_(RevisionLabelOf(View(object_->kind()))),
      revised_at_(notes_.Get(kRevisedAt)),
      adopted_hash_(notes_.Get(kAdoptedHash) != 0 ? notes_.Get(kAdoptedHash) : kUnknownHash) {}

bool Keeper::Suits(const StoredObject& object) const {
  return &object == &object_ && object->digest() == digest_ && object.uid() == uid_ && household_.IsCurrent();
}

bool Keeper::FollowScaling(const StoredObject& object) {
  if (&object != &object_ || DigestWithoutReplicas(object) != unscaled_digest_ || !household_.IsCurrent()) return false;
  digest_ = object->digest();
  Rescaled();
  return true;
}

void Keeper::Refresh(const std::string& pod_key) {
  const Pod* pod = state_.cluster().FindPod(pod_key);
  if (pod != nullptr && household_.Has(*pod)) return Enrol(*pod);
  Forget(pod_key);
}

void Keeper::Forget(const std::string& pod_key) {
  const auto found = members_.find(pod_key);
  if (found == members_.end()) return;
  CountMember(found->second, -1);
  members_.erase(found);
}

void Keeper::Enrol(const Pod& pod) {
  Member member{.pod = &pod, .arrival = pod.arrival, .deletion_cost = DeletionCostOf(pod), .stage = StageOf(pod)};
  if (!label_.empty()) {
    const std::optional<int64_t> own = OwnHashOf(*pod.shape, label_);
    member.adopted = !own;
    member.revision = own.value_or(pod.arrival <= revised_at_ ? adopted_hash_ : hash_);
  }
  if (pod.may_be_running()) member.node = pod.assigned_node();
  for (const fb::ContainerStatus* container : Each(pod.trouble->containers())) member.restarts += container->restarts();
  member.bound = pod.bound();
  member.ready = cluster::IsReady(pod);
  member.superseded = !pod.finished() && !pod.terminating() && state_.notes().Find(kSuperseded, pod.key);
  if (pod.finished() || pod.terminating() || member.superseded) {
    member.standing = pod.finished() ? Standing::kFinished : Standing::kLeaving;
  } else if (member.ready) {
    const bool warming = rollout().min_ready_seconds() > 0 && state_.notes().Find(kWarmingUp, pod.key);
    member.standing = warming ? Standing::kWarming : Standing::kAvailable;
  }
  Describe(pod, member);

  touched_.insert(pod.key);
  const auto [entry, added] = members_.try_emplace(pod.key);
  if (!added && entry->second == member) return;
  if (!added) CountMember(entry->second, -1);
  entry->second = std::move(member);
  CountMember(entry->second, 1);
}

void Keeper::CountMember(const Member& member, int sign) {
  if (member.standing != Standing::kFinished) {
    const auto own = tallies_.try_emplace(member.revision).first;
    for (Tally* tally : {&own->second, &total_}) {
      (member.live() ? tally->live : tally->leaving) += sign;
      if (member.live() && member.bound) tally->bound += sign;
      if (member.live() && member.ready) tally->ready += sign;
      if (member.standing == Standing::kAvailable) tally->available += sign;
      if (member.superseded && member.ready) tally->superseded += sign;
    }
    if (own->second == Tally()) tallies_.erase(own);
  } else if (sign > 0) {
    finished_.emplace(member.arrival, member.pod);
  } else {
    finished_.erase(member.arrival);
  }
  Count(member, sign);
}

Tally Keeper::TallyOf(int64_t revision) const {
  const auto found = tallies_.find(revision);
  return found == tallies_.end() ? Tally() : found->second;
}

const Member* Keeper::FindMember(const std::string& pod_key) const {
  const auto found = members_.find(pod_key);
  return found == members_.end() ? nullptr : &found->second;
}

std::string_view Keeper::TemplateFor(int64_t revision) const {
  return revision == hash_ ? View(spec().template_json()) : TemplateOf(notes_, revision);
}

Plan Keeper::Review() {
  Plan plan;
  if (household_.has_strays()) notes_.Set(kAdoptedByName, 1);
  if (object_.metadata().deletion_timestamp()) return plan;
  std::vector<const Member*> touched;
  for (const std::string& pod_key : std::exchange(touched_, {})) {
    if (const Member* member = FindMember(pod_key)) touched.push_back(member);
  }
  std::ranges::sort(touched, {}, &Member::arrival);
  for (const Member* member : touched) {
    if (rollout().min_ready_seconds() > 0) WatchWarmup(*member);
    Notice(*member, plan);
  }
  Decide(plan);
  revisions_.Save();
  if (View(object_->kind()) != "Job") BackOffFromFailures(plan);
  return plan;
}

// A pod that is ready when it is first seen, as those of a dump are, is available at once.
void Keeper::WatchWarmup(const Member& member) {
  const std::string& pod_key = member.pod->key;
  if (member.standing == Standing::kDown) {
    actions_.PutNote(kWarmingUp, pod_key, 1);
    actions_.CancelTimer(kWarmupTimer, pod_key);
  } else if (member.standing == Standing::kWarming && state_.timers().Find(kWarmupTimer, pod_key) == nullptr) {
    actions_.SetTimer(kWarmupTimer, pod_key, int64_t{1000} * rollout().min_ready_seconds());
  }
}

// Takes out of the plan the pods that must wait.
void Keeper::BackOffFromFailures(Plan& plan) {
  const auto follows_failure = [](const NewPod& pod) { return pod.replaces != nullptr; };
  const int64_t met = notes_.Get(kFailuresMet);
  if (met != std::ssize(finished_)) notes_.Set(kFailuresMet, std::ssize(finished_));
  if (std::ranges::none_of(plan.create, follows_failure)) return;
  if (std::ssize(finished_) > met && !notes_.IsArmed(kRetry)) {
    const int64_t now_ms = state_.Now(Clock::kRetry);
    const bool afresh = notes_.Get(kBackedOffAt) < now_ms - kForgetFailuresMs;
    notes_.Set(kBackoffs, afresh ? 1 : notes_.Get(kBackoffs) % INT32_MAX + 1);
    notes_.Set(kBackedOffAt, now_ms);
    notes_.Arm(kRetry, Clock::kRetry, state_.BackoffMs(notes_.Get(kBackoffs)));
  }
  if (notes_.IsArmed(kRetry)) std::erase_if(plan.create, follows_failure);
}

void Keeper::KeepHistory(int64_t also_needed) {
  revisions_.Promote(hash_);
  revisions_.Prune([&](const RevisionNote& old) { return old.hash == also_needed || tallies_.contains(old.hash); });
}

}  // namespace berth::workloads
