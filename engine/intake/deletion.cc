#include "engine/intake/deletion.h"

#include "engine/api/batch_contents.h"
#include "engine/volumes/binder.h"
#include "schema/kinds.h"

namespace berth::intake {

using state::kDeleting;

Deletion::Deletion(state::Journal& journal, lifecycle::Lifecycle& lifecycle, Succeed succeed)
    : state_(journal.state()), journal_(journal), lifecycle_(lifecycle), succeed_(std::move(succeed)) {
  lifecycle_.AddObserver(*this);
  AddFinalizer("Node", {.before_removal = [this](const StoredObject& node) {
                 ReleaseNode(*state_.cluster().nodes().Find(node.name()));
               }});
}

// Its bound pods stay, since only the host knows that a silent node is dead.
void Deletion::ReleaseNode(const cluster::NodeInfo& node) {
  std::vector<const Pod*> pods = node.pods;
  pods.insert(pods.end(), node.nominated.begin(), node.nominated.end());
  std::ranges::sort(pods, cluster::ByArrival());
  for (const Pod* pod : pods) {
    // A bind that was sent to a node which then fell silent may well have been carried out.
    const state::OpenEffect* bind = state_.effects().Find(pod->bind_effect);
    if (bind != nullptr && bind->sent && node.down && pod->node == &node && !state_.believes_input())
      lifecycle_.Confirm(*pod);
    if (pod->assumed != nullptr) lifecycle_.Release(*pod, "released", "its node was deleted");
    if (pod->bound() && !pod->lost && !state_.believes_input()) {
      cluster::PodRecord record = *pod;
      record.lost = true;
      journal_.PutPod(pod->key, record);
      removed_nodes_.emplace(node.name.text());
    }
    if (pod->nominated == nullptr) continue;
    journal_.ClearNomination(*pod);
    lifecycle_.Wake(*pod);
  }
}

std::vector<std::string> Deletion::TakeWarnings() {
  std::vector<std::string> warnings;
  for (const std::string& name : std::exchange(removed_nodes_, {})) {
    const cluster::NodeInfo* node = state_.cluster().nodes().FindOrPlaceholder(name);
    const auto lost = node == nullptr ? 0 : std::ranges::count_if(node->pods, &Pod::lost);
    if (lost == 0) continue;
    warnings.push_back(Cat("Node ", name, node->exists() ? " was replaced, and " : " was deleted, and ", lost,
                           lost == 1 ? " pod on it is" : " pods on it are", " lost; ", kWhatToDoWithLostPods));
  }
  return warnings;
}

bool Deletion::IsNeeded(const StoredObject& object) const {
  const auto found = finalizers_.find(View(object->kind()));
  return found != finalizers_.end() && found->second.is_needed && found->second.is_needed(object);
}

bool Deletion::IsUnderWay(const ObjectRef& ref) const {
  return state_.notes().Find(kDeleting, ManifestKeyOf(ref)).has_value();
}

bool Deletion::Request(const ObjectRef& ref, Manner manner) {
  const std::string key = ManifestKeyOf(ref);
  // Whoever deletes the name does not want what was to take it either.
  if (IsUnderWay(ref)) SetSuccessor(ref, {});
  if (ref.kind == "Pod") {
    const Pod* pod = state_.cluster().FindPod(SplitKey(key).second);
    if (pod == nullptr) return true;
    const bool stays = manner == Manner::kEvictIt && pod->may_be_running() && !state_.believes_input();
    stays ? lifecycle_.Evict(*pod, fb::EvictReason::Requested) : lifecycle_.Remove(*pod, "deleted");
    return !stays;
  }
  const StoredObject* object = state_.FindObject(key);
  if (object == nullptr) return true;
  if (state_.believes_input() || !IsNeeded(*object)) {
    Remove(ref);
    return true;
  }
  SetSuccessor(ref, {});
  if (!object->metadata().deletion_timestamp()) {
    const std::unique_ptr<fb::ObjectT> marked((*object)->UnPack());
    marked->metadata->deletion_timestamp = state_.wall_seconds();
    journal_.PutObject(*marked);
  }
  return false;
}

void Deletion::SetSuccessor(const ObjectRef& ref, std::string_view manifest) {
  journal_.SetNote(kDeleting.KeyOf(ManifestKeyOf(ref)), kDeleting.Encode(std::string(manifest)));
}

void Deletion::Remove(const ObjectRef& ref) {
  const std::string key = ManifestKeyOf(ref);
  if (const auto found = finalizers_.find(ref.kind); found != finalizers_.end() && found->second.before_removal) {
    found->second.before_removal(*state_.FindObject(key));
  }
  if (const StoredObject& object = *state_.FindObject(key); journal_.IsSubjectOfHistory(key))
    journal_.AddHistory(object, "deleted");
  journal_.Delete(Family::kManifests, key);
  journal_.Delete(schema::FamilyOf(ref.kind), schema::RecordKey(ref.kind, ref.namespace_name, ref.name));
  Conclude(ref);
}

void Deletion::Conclude(const ObjectRef& gone) {
  const std::string key = ManifestKeyOf(gone);
  const std::optional<std::string> successor = state_.notes().Find(kDeleting, key);
  Withdraw(key);
  succeed_(gone, successor.value_or(""));
}

void Deletion::AfterRemoval(const Pod& pod) {
  // A pod owns the claims of its ephemeral volumes.
  cluster::ForEachClaimKey(pod, [&](const std::string& key) {
    const volumes::Claim* claim = state_.volumes().FindClaim(key);
    if (claim != nullptr && state_.settings().volume_controller && volumes::IsControlledBy(*claim, pod)) {
      Request(RefOfManifestKey(ManifestKeyOf(claim->object)), Manner::kEvictIt);
    }
  });
  if (state_.notes().HasAny(kDeleting) || state_.notes().HasAny(state::kSetMembers)) Conclude(state::RefOf(pod));
}

void Deletion::EvictionRefused(const Pod& pod, fb::EvictReason /*reason*/) {
  if (!IsUnderWay(state::RefOf(pod))) return;
  journal_.SetNote(kDeleting.KeyOf(Cat("Pod/", pod.key)), std::nullopt);
  journal_.AddHistory(pod, "not replaced", pod.assigned_node().text(), "its eviction was refused");
}

void Deletion::Review(const state::Changes& changes) {
  if (state_.header().paused || !state_.notes().HasAny(kDeleting)) return;
  std::set<std::string> all;
  if (changes.everything) {
    state_.notes().ForEach(kDeleting, "", [&](std::string_view key, const std::string&) { all.emplace(key); });
  }
  for (const std::string& key : changes.everything ? all : changes.objects) {
    const ObjectRef ref = RefOfManifestKey(key);
    if (!IsUnderWay(ref)) continue;
    if (ref.kind == "Pod") {
      // A restore has withdrawn its eviction.
      const Pod* pod = state_.cluster().FindPod(SplitKey(key).second);
      if (pod == nullptr) {
        Conclude(ref);
      } else {
        pod->may_be_running() ? lifecycle_.Evict(*pod, fb::EvictReason::Requested) : lifecycle_.Remove(*pod, "deleted");
      }
    } else if (const StoredObject* object = state_.FindObject(key); object == nullptr) {
      Conclude(ref);
    } else if (!IsNeeded(*object)) {
      Remove(ref);
    }
  }
}

}  // namespace berth::intake
