// A pod, as its records in every family add up.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "engine/cluster/events.h"
#include "engine/cluster/reservation.h"
#include "engine/cluster/shape.h"

namespace berth::cluster {

struct Group;
struct NodeInfo;

// The in-memory forms of the tables of the same names in schema/records.fbs.

// A verified fb::PodTrouble, or none, which is what most pods have.
class Trouble {
 public:
  Trouble() = default;
  explicit Trouble(const fb::PodTroubleT* native) {
    if (native == nullptr || (native->containers.empty() && native->conditions.empty() && native->reason.empty()))
      return;
    flatbuffers::FlatBufferBuilder builder;
    builder.Finish(fb::PodTrouble::Pack(builder, native));
    bytes_ = std::make_shared<const std::string>(BytesOf(builder));
  }
  explicit Trouble(const fb::PodTrouble* flat)
      : Trouble(std::unique_ptr<fb::PodTroubleT>(flat == nullptr ? nullptr : flat->UnPack()).get()) {}

  explicit operator bool() const { return bytes_ != nullptr; }
  const fb::PodTrouble* operator->() const {
    return &OrEmpty(bytes_ ? flatbuffers::GetRoot<fb::PodTrouble>(bytes_->data()) : nullptr);
  }
  bool operator==(const Trouble& other) const {
    return bytes_ && other.bytes_ ? *bytes_ == *other.bytes_ : bytes_ == other.bytes_;
  }

 private:
  std::shared_ptr<const std::string> bytes_;
};

struct PodRecord {
  std::string uid;
  ShapePtr shape;
  uint64_t arrival = 0;
  uint64_t digest = 0;
  Symbol applied_node;
  Symbol missing_class;
  Symbol message;
  int64_t creation_time = 0;
  std::optional<int64_t> start_time;
  std::optional<int64_t> deletion_time;
  fb::PodPhase phase = fb::PodPhase::Unset;
  bool unready = false;
  bool reported = false;
  bool health_reported = false;
  bool lost = false;
  Trouble trouble;

  bool operator==(const PodRecord&) const = default;
};

struct Assumed {
  struct Wait {
    std::string plugin;
    int64_t deadline_ms;
  };

  Symbol node;
  Reservation reservation;
  std::vector<Wait> waits;
};

struct QueueEntry {
  fb::QueueName queue = fb::QueueName::Active;
  // The backoff is served in full, even when there is nothing else to try: after an error, a refusal or a delay.
  bool serves_backoff = false;
  // It replaces a member of a running gang, and goes before its equals.
  bool ahead = false;
  uint32_t attempts = 0;
  Events wake_on = 0;
  uint64_t sequence = 0;
  int64_t backoff_until_ms = 0;
  int64_t avoid_until_ms = 0;
  std::string message;
  std::string refused_node;
  std::string refusal;
  Symbol first_for_node;
  uint32_t seats_needed = 0;
  fb::ShareWait share_wait = fb::ShareWait::None;
  std::optional<int64_t> waiting_since_ms;
};

// Only the replay of a record changes a pod: everyone else is given it const.
struct Pod : PodRecord {
  std::string_view namespace_name() const { return SplitKey(key).first; }
  std::string_view name() const { return SplitKey(key).second; }
  int32_t priority() const { return shape->priority; }

  bool finished() const { return phase == fb::PodPhase::Succeeded || phase == fb::PodPhase::Failed; }
  bool bound() const { return applied_node || bound_node; }
  bool pending() const { return !bound() && !assumed && !finished(); }
  bool terminating() const { return deletion_time || evict_effect != 0; }
  // Whether the host may be running it, so that it can go only through an evict effect.
  bool may_be_running() const { return !finished() && (bound() || bind_effect != 0); }
  // Where it is bound or assumed.
  const Symbol& assigned_node() const { return applied_node ? applied_node : assumed ? assumed->node : bound_node; }

  // "namespace/name".
  std::string key;

  Symbol bound_node;
  int64_t bound_time = 0;
  std::unique_ptr<const Assumed> assumed;
  // Kept until the pod is bound, so that after a refused bind its backoff goes on growing.
  std::unique_ptr<const QueueEntry> entry;
  // What its nomination holds besides room; null if nothing.
  std::unique_ptr<const Reservation> nominated_reservation;
  uint64_t bind_effect = 0;
  uint64_t evict_effect = 0;

  // Cluster keeps these. `node` is where it takes room, which a trial may change.
  const NodeInfo* node = nullptr;
  const NodeInfo* nominated = nullptr;
  const Group* group = nullptr;
  uint32_t index_in_shape = 0;
  fb::NominationCause nomination_cause = fb::NominationCause::Preemption;
  bool counted_as_terminating = false;
  // SchedulingQueue keeps these.
  bool gated = false;
  std::optional<fb::QueueName> queue;
  // It is parked alone in a team's queue, and that queue's backlog looks for room for it.
  bool asks_for_room = false;
  // State keeps this: the shares::QueueId of that queue, or 0 if it is in none.
  uint32_t share = 0;
};

struct ByArrival {
  bool operator()(const Pod* a, const Pod* b) const { return a->arrival < b->arrival; }
};

// The claim that one of a pod's volumes mounts, or empty.
inline std::string ClaimNameOf(std::string_view pod_name, const fb::Volume& volume) {
  return volume.ephemeral() != nullptr ? Cat(pod_name, "-", View(volume.name()))
                                       : std::string(View(volume.claim_name()));
}
inline std::string ClaimNameOf(const Pod& pod, const fb::Volume& volume) { return ClaimNameOf(pod.name(), volume); }

// Visits the "namespace/name" of each claim that a pod mounts. `pod` needs only a `key` and a `shape`.
template <typename AnyPod, typename Visitor>
void ForEachClaimKey(const AnyPod& pod, Visitor visit) {
  for (const fb::Volume* volume : Each(pod.shape->spec().volumes())) {
    const auto [namespace_name, name] = SplitKey(pod.key);
    const std::string claim = ClaimNameOf(name, *volume);
    if (!claim.empty()) visit(Cat(namespace_name, "/", claim));
  }
}

}  // namespace berth::cluster
