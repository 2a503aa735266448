// Keeps the shares of a site's queues in step with the records.
#include "engine/state/needs.h"
#include "engine/state/state.h"

namespace berth::state {
namespace {

std::string SpecBytesOf(const StoredObject* object) {
  const fb::Queue* spec = object != nullptr ? (*object)->body_as_Queue() : nullptr;
  if (spec == nullptr) return {};
  flatbuffers::FlatBufferBuilder builder;
  builder.Finish(fb::Queue::Pack(builder, std::unique_ptr<fb::QueueT>(spec->UnPack()).get()));
  return std::string(BytesOf(builder));
}

}  // namespace

std::vector<const Pod*> State::NoteForShares(const StoredObject* old, const StoredObject* object) {
  const StoredObject& either = object != nullptr ? *object : *old;
  // A queue's status changes with its pods, and comes back from an API server each time.
  if (SpecBytesOf(old) != SpecBytesOf(object)) {
    shares_are_stale_ = true;
    changes_.wake.events |= cluster::kPoliciesChanged;
  }
  if (shares_ == nullptr) return {};
  const fb::Body body = either->body_type();
  shares_are_stale_ |= body == fb::Body::DeviceClass || body == fb::Body::ResourceClaimTemplate ||
                       (body == fb::Body::Namespace && shares_->tree().selects_namespaces());
  devices_are_uncounted_ |= body == fb::Body::ResourceSlice;
  if (body == fb::Body::ResourceClaim) {
    const devices::Claim* claim = devices_.FindClaim(Cat(either.namespace_name(), "/", either.name()));
    return claim != nullptr ? devices_.PodsUsing(*claim) : std::vector<const Pod*>();
  }
  if (shares::Tree::NameSameQueues(old, object)) return {};
  const cluster::Cluster::PodsByArrival& owned = cluster_.PodsOwnedBy(either.uid());
  return {owned.begin(), owned.end()};
}

void State::CountInShares(Pod& pod, bool waits) {
  const shares::QueueId before =
      std::exchange(pod.share, shares_ != nullptr ? shares_->Count(pod, waits) : shares::kSite);
  if (before == pod.share) return;
  // Whether it is in a queue decides who may preempt it.
  if (pod.node != nullptr) cluster_.Restamp(*pod.node);
  // It was parked before it was in a queue, and has since been offered no room that its quota did not allow.
  if (waits && pod.share == shares::kSite && pod.entry != nullptr && pod.entry->share_wait == fb::ShareWait::None)
    changes_.wake.events |= cluster::kSettingsChanged;
}

void State::CountNodeInShares(const NodeInfo& node, int sign) {
  shares_->CountNode(node, sign);
  if (sign < 0) return;
  shares_->backlog().NoteRoom(node.slot);
  shares_are_stale_ |= !shares_->tree().Covers(node);
}

void State::NoteRoomForShares(const Symbol& node) {
  if (const NodeInfo* freed = shares_ != nullptr ? cluster_.nodes().Find(node.text()) : nullptr)
    shares_->backlog().NoteRoom(freed->slot);
}

void State::RefreshShares() {
  if (std::exchange(shares_are_stale_, false)) {
    RebuildShares();
  } else {
    shares_->CountDevices(cluster_);
  }
  devices_are_uncounted_ = false;
}

void State::RebuildShares() {
  const bool has_queues = shares::Tree::HasQueues(catalog());
  if (!has_queues && shares_ == nullptr) return;
  changes_.queues = true;
  const cluster::Cluster::PodsByArrival pods = cluster_.PodsWhere([](const Pod&) { return true; });
  for (const Pod* pod : pods) queue_.Remove(cluster::Cluster::Edit(*pod));
  shares_ = has_queues ? std::make_unique<shares::Shares>(cluster_) : nullptr;
  queue_.ShareWith(has_queues ? &shares_->backlog() : nullptr);
  for (const Pod* pod : pods) Enqueue(cluster::Cluster::Edit(*pod));
  if (!has_queues) return;

  // Looking at each node once is cheaper than trying each pod.
  for (const Pod* pod : pods) {
    if (pod->asks_for_room) shares_->backlog().NoteNoRoom(*pod, *NeedOf(framework_, settings_, *pod));
  }
  for (const cluster::Slot slot : cluster_.nodes().all()) shares_->backlog().NoteRoom(slot);
  shares_->TakeChanged();
}

}  // namespace berth::state
