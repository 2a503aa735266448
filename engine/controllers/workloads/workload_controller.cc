#include "engine/controllers/workloads/workload_controller.h"

#include "engine/controllers/workloads/job.h"
#include "engine/controllers/workloads/keeper.h"
#include "engine/controllers/workloads/remains.h"
#include "engine/controllers/workloads/stateful_set.h"
#include "engine/intake/limit_ranges.h"
#include "schema/base/status_macros.h"
#include "schema/kinds.h"

namespace berth::workloads {
namespace {

// By the pod's key: how often the host has refused to evict it for its workload, and when to ask again.
constexpr state::NoteTable<int64_t> kEvictRefusals{{"workload-evict"}};
constexpr state::TimerKind kEvictRetry{{"workload-evict"}, Clock::kRetry};
// A workload's timer for making the pods that one commit had no room for.
constexpr std::string_view kMore = "more";

class WorkloadController final : public controllers::Controller, public lifecycle::PodObserver {
 public:
  explicit WorkloadController(controllers::Wiring& wiring) : Controller(wiring), wiring_(wiring) {
    actions_.pods().AddObserver(*this);
    wiring.admission.AddRule([this](const intake::Proposal& proposal) { return CheckJobUpdates(state_, proposal); });
    wiring.admission.AllowReplacing(
        "Job", [this](const std::string& key) { return OutcomeOf(state_, *state_.FindObject(key)).has_value(); });
    wiring.deletion.AddFinalizer("StatefulSet",
                                 {.before_removal = [this](const StoredObject& set) { DeleteClaimsOf(set); }});
    wiring.OnTimer(kWorkloadTimer,
                   [this](const std::string& subject) { actions_.Revisit(std::string(WorkloadOf(subject))); });
    wiring.OnTimer(kEvictRetry, [this](const std::string& pod_key) {
      const Pod* pod = state_.cluster().FindPod(pod_key);
      pod != nullptr ? Revisit(*pod) : actions_.DeleteNote(kEvictRefusals, pod_key);
    });
    wiring.OnTimer(kWarmupTimer, [this](const std::string& pod_key) {
      actions_.DeleteNote(kWarmingUp, pod_key);
      if (const Pod* pod = state_.cluster().FindPod(pod_key)) Revisit(*pod);
    });
  }

  void Reconcile(const state::Changes& changes) override {
    if (changes.everything) {
      keepers_.clear();
      remains_.clear();
    }
    const std::set<std::string> keys = WorkloadsAmong(changes);
    for (const std::string& key : keys) {
      NoteTemplate(key, changes.sequence_before);
      actions_.StatusChanged(key);
    }
    for (const state::PodChange& change : changes.pods) Hear(change);
    if (state_.header().paused) return;
    size_t heard = 0;
    // "Deployment" comes before "ReplicaSet", so a deleted one takes its sets with it before they act on their own.
    for (const std::string& key : keys) {
      // A keeper must know what this round's actions have done too. The last entry also stands for later changes.
      const std::vector<state::PodChange>& unheard = state_.unheard_changes().pods;
      for (heard -= heard > 0 ? 1 : 0; heard < unheard.size(); ++heard) Hear(unheard[heard]);
      Review(key);
    }
  }

  // With its status, a Job that is dumped and applied elsewhere does not run again what it has done.
  Json StatusOf(const StoredObject& object) const override {
    if (object->body_type() != fb::Body::Workload) return {};
    const std::string key = ManifestKeyOf(object);
    if (!DeploymentOver(state_.catalog(), key).empty()) return {};
    Json status = MakeKeeper(object)->Status();
    if (const std::optional<std::string> refusal = state_.notes().Find(kRefusals, key))
      status["conditions"].Append(controllers::Condition("ReplicaFailure", true, "FailedCreate", *refusal));
    return status;
  }

  void Check(std::vector<std::string>& faults) const override {
    if (!state_.unheard_changes().empty()) return;
    for (const auto& [key, keeper] : keepers_) {
      const StoredObject* object = FindWorkload(state_.catalog(), key);
      if (object != nullptr && keeper->Suits(*object) && keeper->total() != MakeKeeper(*object)->total())
        faults.push_back(Cat("the pods of ", key, " are miscounted"));
    }
  }

 private:
  std::unique_ptr<Keeper> MakeKeeper(const StoredObject& object) const {
    return Keeper::Make({state_, actions_, object});
  }

  // Null if it has none, or has changed since in more than its number of replicas.
  Keeper* FindKeeper(const std::string& key) {
    const auto found = keepers_.find(key);
    if (found == keepers_.end()) return nullptr;
    const StoredObject* object = FindWorkload(state_.catalog(), key);
    Keeper& keeper = *found->second;
    if (object != nullptr && (keeper.Suits(*object) || keeper.FollowScaling(*object))) return &keeper;
    keepers_.erase(found);
    return nullptr;
  }

  Keeper& KeeperOf(const std::string& key, const StoredObject& object) {
    Keeper* found = FindKeeper(key);
    return found != nullptr ? *found : *(keepers_[key] = MakeKeeper(object));
  }

  void Hear(const state::PodChange& change) {
    if ((keepers_.empty() && remains_.empty()) || change.shape->record().owner() == nullptr) return;
    const std::string owner = OwnerKeyOf(*change.shape);
    for (const std::string& key : {owner, DeploymentOver(state_.catalog(), owner)}) {
      if (Keeper* keeper = FindKeeper(key)) keeper->Refresh(change.key);
      if (const auto deleted = remains_.find(key); deleted != remains_.end()) {
        for (auto& [uid, remains] : deleted->second) remains.Touch(change.key);
      }
    }
  }

  void Revisit(const Pod& pod) {
    Hear({pod.key, pod.shape});
    actions_.Revisit(OwnerKeyOf(*pod.shape));
  }

  // Deleted ones too.
  std::set<std::string> WorkloadsAmong(const state::Changes& changes) {
    std::set<std::string> keys;
    const cluster::Catalog& catalog = state_.catalog();
    const auto add = [&](const StoredObject& object) {
      if (object->body_type() == fb::Body::Workload) keys.insert(ManifestKeyOf(object));
    };
    const auto add_refused = [&](std::string_view key, const std::string& /*why*/) { keys.emplace(key); };
    if (changes.everything) {
      catalog.ForEach("", add);
      state_.notes().ForEach(kRefusals, "", add_refused);
      state_.notes().ForEach(kWorkloadNotes, "",
                             [&](std::string_view subject, int64_t) { keys.emplace(WorkloadOf(subject)); });
    } else if ((changes.wake.events & (cluster::kLayoutChanged | cluster::kOtherLabelsChanged)) != 0) {
      catalog.ForEach("DaemonSet/", [&](const StoredObject& set) {
        add(set);
        if (Keeper* keeper = FindKeeper(ManifestKeyOf(set)))
          changes.ForEachOf("Node", [&](std::string_view path) { keeper->NodeChanged(SplitKey(path).second); });
      });
    }
    for (const std::string& key : changes.objects) {
      const auto [kind, path] = SplitKey(key);
      if (kind == "PersistentVolumeClaim" && state_.volumes().FindClaim(path) == nullptr) AddUsersOfClaim(path, keys);
      if (kind == "LimitRange") state_.notes().ForEach(kRefusals, "", add_refused);
      if (schema::FamilyOf(kind) != Family::kWorkloads) continue;
      keys.insert(key);
      if (std::string over = DeploymentOver(catalog, key); !over.empty()) {
        const Keeper* keeper = FindKeeper(over);
        if (keeper != nullptr && !keeper->household().Knows(key)) keepers_.erase(over);
        keys.insert(std::move(over));
      }
    }
    return keys;
  }

  // A claim is named "template-set-ordinal", and both names may have dashes of their own.
  void AddUsersOfClaim(std::string_view path, std::set<std::string>& keys) {
    const auto [namespace_name, name] = SplitKey(path);
    for (size_t dash = name.find('-'); dash < name.rfind('-'); dash = name.find('-', dash + 1)) {
      const std::string pod_key = Cat(namespace_name, "/", name.substr(dash + 1));
      std::string key = Cat("StatefulSet/", std::string_view(pod_key).substr(0, pod_key.rfind('-')));
      if (FindWorkload(state_.catalog(), key) == nullptr) continue;
      if (Keeper* keeper = FindKeeper(key)) keeper->Touch(pod_key);
      keys.insert(std::move(key));
    }
  }

  // Adopted pods that arrived after `sequence` are taken to be of the new template.
  void NoteTemplate(const std::string& key, uint64_t sequence) {
    const StoredObject* object = FindWorkload(state_.catalog(), key);
    // Most reviews are for a pod, and hashing the template again would be most of their cost.
    if (FindKeeper(key) != nullptr || object == nullptr) return;
    Notebook notes(state_, actions_, key, object->uid());
    const int64_t before = notes.Get(kTemplateHash);
    const int64_t hash = HashOfTemplate(object->body<fb::Workload>());
    notes.Set(kTemplateHash, hash);
    if (before == 0 && key.starts_with("Deployment/")) {
      for (const StoredObject* set : state_.catalog().ControlledBy(key, object->uid(), "ReplicaSet"))
        actions_.StatusChanged(ManifestKeyOf(*set));
    }
    if (before == 0 || before == hash) return;

    const std::string_view label = RevisionLabelOf(View((*object)->kind()));
    const std::vector<const Pod*> pods = Household(state_.cluster(), *object, notes.Get(kAdoptedByName) != 0).Gather();
    const auto adopted = std::ranges::find_if(pods, [&](const Pod* pod) { return !OwnHashOf(*pod->shape, label); });
    const int64_t last = notes.Get(kRevisedAt);
    if (!label.empty() && adopted != pods.end() && std::cmp_greater((*adopted)->arrival, last))
      notes.Set(kAdoptedHash, before);
    const auto revised_at = static_cast<int64_t>(std::max<uint64_t>(sequence, 1));
    notes.Set(kRevisedAt, revised_at);
    if (notes.Get(kSizedAt) == last + 1) notes.Set(kSizedAt, revised_at + 1);
  }

  void Review(const std::string& key) {
    const StoredObject* object = FindWorkload(state_.catalog(), key);
    for (const std::string& uid : NotedUids(state_, key)) {
      if (object == nullptr || uid != object->uid()) Collect(key, uid, object != nullptr);
    }
    // It may have been applied again under the UID that it had.
    if (object != nullptr) ForgetRemains(key, std::string(object->uid()));
    if (object == nullptr || !DeploymentOver(state_.catalog(), key).empty()) return actions_.DeleteNote(kRefusals, key);
    Keeper& keeper = KeeperOf(key, *object);
    const Plan plan = keeper.Review();
    if (plan.expired) return actions_.Delete(RefOfManifestKey(key));
    for (const auto& [pod, reason] : plan.retire) Retire(*pod, reason);
    for (const NewPod& pod : plan.needs_claims)
      CreateClaims(*object, PodMaker(*object, pod.revision, keeper.TemplateFor(pod.revision)), pod).IgnoreError();
    // A name or a size that was within its limit in the workload may not be in the pod.
    const std::string refusal(CreateAll(keeper, plan.create).message());
    if (refusal.empty()) return actions_.DeleteNote(kRefusals, key);
    if (state_.notes().Find(kRefusals, key) == refusal) return;
    actions_.PutNote(kRefusals, key, refusal);
    actions_.AddHistory(*object, "error", Cat(key, " cannot make a pod: ", refusal));
    actions_.Warn(Cat(Describe(RefOfManifestKey(key)), " cannot make a pod: ", refusal));
  }

  // The notes of a deleted workload last as long as its pods, so that an eviction that is refused is asked for again.
  void Collect(const std::string& key, const std::string& uid, bool succeeded_by_another) {
    if (key.starts_with("Deployment/")) {
      for (const StoredObject* set : state_.catalog().ControlledBy(key, uid, "ReplicaSet"))
        actions_.Delete(RefOfManifestKey(ManifestKeyOf(*set)));
    }
    Notebook notes(state_, actions_, key, uid);
    const bool with_strays = !succeeded_by_another && notes.Get(kAdoptedByName) != 0;
    std::map<std::string, Remains>& by_uid = remains_[key];
    if (const auto old = by_uid.find(uid); old != by_uid.end() && old->second.with_strays() != with_strays)
      by_uid.erase(old);
    Remains& remains = by_uid.try_emplace(uid, state_.cluster(), key, uid, with_strays).first->second;
    for (const Pod* pod : remains.TakeTouched()) Retire(*pod, fb::EvictReason::ScaledDown);
    if (!remains.empty()) return;
    notes.Clear();
    ForgetRemains(key, uid);
  }

  void ForgetRemains(const std::string& key, const std::string& uid) {
    const auto deleted = remains_.find(key);
    if (deleted == remains_.end()) return;
    deleted->second.erase(uid);
    if (deleted->second.empty()) remains_.erase(deleted);
  }

  void Retire(const Pod& pod, fb::EvictReason reason) {
    if (!pod.may_be_running()) {
      dismissing_ = true;
      actions_.pods().Remove(pod, NameOf(static_cast<EvictReason>(reason)));
      dismissing_ = false;
    } else if (state_.timers().Find(kEvictRetry, pod.key) == nullptr) {
      actions_.pods().Evict(pod, reason);
    }
  }

  absl::Status CreateAll(Keeper& keeper, const std::vector<NewPod>& pods) {
    std::map<int64_t, PodMaker> makers;
    for (const NewPod& pod : pods) {
      if (!actions_.has_room()) {
        keeper.notes().ArmForNextCommit(kMore);
        break;
      }
      auto maker = makers.find(pod.revision);
      if (maker == makers.end())
        maker = makers.try_emplace(pod.revision, keeper.object(), pod.revision, keeper.TemplateFor(pod.revision)).first;
      BERTH_RETURN_IF_ERROR(Create(keeper.object(), maker->second, pod, pods.size() - (&pod - pods.data())));
    }
    return absl::OkStatus();
  }

  absl::Status Create(const StoredObject& workload, PodMaker& maker, const NewPod& pod, size_t planned) {
    // A StatefulSet waits for a stranger that has its pod's name.
    const std::string name = maker.NameOf(pod);
    if (!name.empty() && pod.replaces == nullptr && state_.UidOf("Pod", workload.namespace_name(), name))
      return absl::OkStatus();
    BERTH_ASSIGN_OR_RETURN(schema::Manifest manifest, maker.MakePod(pod));
    BERTH_RETURN_IF_ERROR(intake::ApplyLimitRanges(state_, manifest));
    BERTH_RETURN_IF_ERROR(wiring_.Admit({workload, manifest, planned, pod.replaces}));
    BERTH_RETURN_IF_ERROR(CreateClaims(workload, maker, pod));
    if (pod.replaces != nullptr) actions_.pods().Remove(*pod.replaces, "replaced");
    actions_.Apply(std::move(manifest));
    return absl::OkStatus();
  }

  absl::Status CreateClaims(const StoredObject& workload, const PodMaker& maker, const NewPod& pod) {
    for (schema::Manifest& claim : maker.MakeClaims(pod)) {
      const fb::ObjectMetaT& metadata = *claim.object->metadata;
      if (state_.UidOf("PersistentVolumeClaim", metadata.namespace_name, metadata.name)) continue;
      BERTH_RETURN_IF_ERROR(intake::ApplyLimitRanges(state_, claim));
      BERTH_RETURN_IF_ERROR(wiring_.Admit({workload, claim}));
      actions_.Apply(std::move(claim));
    }
    return absl::OkStatus();
  }

  // Each is terminating for as long as its pod may be running. While a restored store is paused, a deletion says only
  // that the backup is out of date.
  void DeleteClaimsOf(const StoredObject& set) {
    if (!OrEmpty(set.body<fb::Workload>().rollout()).deletes_claims_when_deleted() || state_.header().paused) return;
    std::set<std::string> keys;
    for (const std::string& stem : ClaimStemsOf(set)) {
      const std::string key_stem = Cat(set.namespace_name(), "/", stem);
      for (const auto& [key, claim] : state_.volumes().claims()) {
        if (OrdinalOf(key, key_stem)) keys.insert(ManifestKeyOf(claim.object));
      }
    }
    for (const std::string& key : keys) actions_.Delete(RefOfManifestKey(key));
  }

  void BeforeRemoval(const Pod& pod) override {
    actions_.CancelTimer(kEvictRetry, pod.key);
    actions_.DeleteNote(kEvictRefusals, pod.key);
    actions_.CancelTimer(kWarmupTimer, pod.key);
    actions_.DeleteNote(kWarmingUp, pod.key);
    if (!pod.shape->IsOwnedBy("Job")) return;
    const std::string key = OwnerKeyOf(*pod.shape);
    if (const StoredObject* job = FindWorkload(state_.catalog(), key)) {
      NoteTemplate(key, state_.header().sequence);
      KeeperOf(key, *job).BeforeRemoval(pod, dismissing_);
    }
  }

  void AfterRemoval(const Pod& pod) override {
    const std::string key = Cat("StatefulSet/", std::string_view(pod.key).substr(0, pod.key.rfind('-')));
    const StoredObject* set = FindWorkload(state_.catalog(), key);
    if (set == nullptr) return;
    // If the pod was a stranger, the set may have been waiting for its name.
    actions_.Revisit(key);
    const auto& spec = set->body<fb::Workload>();
    const std::optional<int64_t> ordinal = OrdinalOf(pod.name(), set->name());
    if (!OrEmpty(spec.rollout()).deletes_claims_when_scaled() || state_.header().paused || !ordinal ||
        IsWantedOrdinal(spec, *ordinal) || !NamesOwner(*pod.shape, key, set->uid())) {
      return;
    }
    for (const std::string& stem : ClaimStemsOf(*set))
      actions_.Delete({"PersistentVolumeClaim", std::string(set->namespace_name()), Cat(stem, "-", *ordinal)});
  }

  void EvictionRefused(const Pod& pod, fb::EvictReason reason) override {
    if (reason != fb::EvictReason::ScaledDown && reason != fb::EvictReason::Replaced) return;
    const int64_t refusals = state_.notes().Find(kEvictRefusals, pod.key).value_or(0) % INT32_MAX + 1;
    actions_.PutNote(kEvictRefusals, pod.key, refusals);
    actions_.SetTimer(kEvictRetry, pod.key, state_.BackoffMs(refusals));
  }

  const controllers::Wiring& wiring_;
  // By the workload's key; made when it is first reviewed.
  std::map<std::string, std::unique_ptr<Keeper>> keepers_;
  // Of deleted workloads, by key and then by UID.
  std::map<std::string, std::map<std::string, Remains>> remains_;
  // The pod that is being removed goes by its workload's own plan.
  bool dismissing_ = false;
};

}  // namespace
}  // namespace berth::workloads

namespace berth::controllers {

std::unique_ptr<Controller> MakeWorkloadController(Wiring& wiring) {
  if (!wiring.state.settings().workload_controllers) return nullptr;
  return std::make_unique<workloads::WorkloadController>(wiring);
}

}  // namespace berth::controllers
