// Everything that the records add up to. Only Journal can change it, by replaying a record, live and in recovery alike.
#pragma once

#include <absl/status/status.h>

#include <array>
#include <set>
#include <string>
#include <vector>

#include "engine/api/settings.h"
#include "engine/devices/device_cache.h"
#include "engine/framework/framework.h"
#include "engine/queue/scheduling_queue.h"
#include "engine/shares/shares.h"
#include "engine/state/changes.h"
#include "engine/state/effects.h"
#include "engine/state/timers.h"
#include "engine/volumes/volume_cache.h"
#include "schema/records.h"

namespace berth::state {

using cluster::NodeInfo;
using cluster::Symbol;

// Raise this when the manifest reader learns a field or a kind: Upgrade then reads the stored manifests again.
inline constexpr uint32_t kReaderVersion = 2;

// The in-memory form of fb::Header.
struct Header {
  uint32_t epoch = 1;
  bool paused = false;
  uint64_t sequence = 0;
  uint64_t next_effect = 1;
  uint64_t next_history = 0;
  uint64_t first_history = 0;
  int64_t hold_clock_ms = 0;
  int64_t retry_clock_ms = 0;
  int64_t wall_ms = 0;
  uint64_t uid_seed = 0;
  std::vector<uint64_t> counts;
  uint32_t reader = kReaderVersion;
  uint64_t boot = 0;
  int64_t monotonic_ms = 0;
  // That of the last commit, until the next one is sealed.
  uint64_t commit = 0;
  uint64_t feed_since = 0;
  uint64_t next_feed = 0;
};

struct Backoff {
  int64_t initial_ms = 0;
  int64_t max_ms = 0;
};

class State {
 public:
  State(Settings settings, Backoff backoff, cluster::Manifests::Source manifests);

  // Before any record is loaded.
  void UseOrder(const queue::SchedulingQueue::OrderMaker& make) { queue_.UseOrder(make); }
  void AddLedger(fb::PromiseKind kind, cluster::Ledger& ledger) { cluster_.AddLedger(kind, ledger); }

  // These two are not const, because deciding fills their caches and makes trials. Neither can change a record.
  cluster::Cluster& cluster() const { return cluster_; }
  framework::Framework& framework() const { return framework_; }
  // Null if the site has no queue objects. Looking for the next pod fills its caches.
  shares::Shares* shares() const { return shares_.get(); }

  const cluster::Catalog& catalog() const { return cluster_.catalog(); }
  const volumes::VolumeCache& volumes() const { return volumes_; }
  const devices::DeviceCache& devices() const { return devices_; }
  const queue::SchedulingQueue& queue() const { return queue_; }
  const EffectTable& effects() const { return effects_; }
  const Notes& notes() const { return notes_; }
  const Timers& timers() const { return timers_; }
  const std::set<Deadline>& deadlines() const { return deadlines_; }
  const Header& header() const { return header_; }
  const Settings& settings() const { return settings_; }
  uint64_t count(Family family) const { return counts_[static_cast<size_t>(family)]; }
  // Those that controllers will hear of next.
  const Changes& unheard_changes() const { return changes_; }
  // Changes with every record.
  uint64_t version() const { return version_; }

  int64_t Now(Clock clock) const;
  int64_t wall_seconds() const { return header_.wall_ms / 1000; }
  // After this many failures in a row.
  int64_t BackoffMs(int64_t failures) const;

  // Objects come from an API server, which has admitted them.
  bool behind_api_server() const { return !settings_.admission; }
  // What berth is told is then a fact, which it neither refuses nor delays. So it is in a restored store, while the
  // host applies what is really there.
  bool believes_input() const { return behind_api_server() || header_.paused; }

  // By "Kind/namespace/name". Null if there is none; pods have no such form.
  const StoredObject* FindObject(std::string_view manifest_key) const;
  const StoredObject* FindObject(Family family, std::string_view key) const;
  // Of a pod too. Nothing if there is no such object.
  std::optional<std::string_view> UidOf(std::string_view kind, std::string_view namespace_name,
                                        std::string_view name) const;
  // Every object but the pods, in no useful order.
  void ForEachObject(absl::FunctionRef<void(const StoredObject&)> visit) const;
  // Why a pending pod is in no queue, or empty.
  std::string GateOn(const Pod& pod) const;

  // The lowest format whose builds all do right with what is stored now.
  uint32_t FormatNeeded() const;

 private:
  friend class Journal;

  // `value` is well-formed and aligned. Returns whether the record was there before, if it is of a counted family.
  // `pod` is the one that the record is part of or names, if the caller has it; otherwise it is looked up.
  bool Replay(Family family, std::string_view key, RecordValue value, const Pod* pod = nullptr);
  // Ends recovery. Only now are pods queued, since most that look pending when they are loaded turn out to be bound.
  void GoLive();

  // Each returns whether the record was there before.
  bool ReplayObject(std::string_view key, RecordValue value);
  bool ReplayNode(std::string_view key, RecordValue value);
  bool ReplayVolume(std::string_view key, RecordValue value);
  bool ReplayClaim(std::string_view key, RecordValue value);
  bool ReplayPod(std::string_view key, const fb::PodRecord* record);
  bool ReplayBinding(Pod& pod, const fb::Binding* record);
  bool ReplayAssumed(Pod& pod, const fb::Assumed* record);
  bool ReplayNomination(Pod& pod, const fb::Nomination* record);
  bool ReplayQueueEntry(Pod& pod, const fb::QueueEntry* record);
  bool ReplayEffect(std::string_view key, const fb::Effect* record, const Pod* named);
  bool ReplayTimer(std::string_view key, const fb::Timer* record);
  void ReplayHeader(const fb::Header& record);

  bool NeedsSecondFormat(const StoredObject& object) const;
  Pod& PodToEdit(std::string_view key, const Pod* known);
  Symbol NodeName(const flatbuffers::String* name, const Pod* pod);
  template <typename Edit>
  void EditPod(Pod& pod, Edit edit);
  template <typename Edit>
  void EditMember(const Pod& pod, Edit edit);
  void Enqueue(Pod& pod);
  void Dequeue(Pod& pod);
  void NoteNodeChange(const cluster::NodeChange& change);
  void NoteGroup(const Pod& pod);
  // `path` is "namespace/name"; for a kind without namespaces, `kind` ends in a slash and `path` is the name.
  void NoteObject(std::string_view kind, std::string_view path);
  void NotePod(const Pod& pod, bool added = false);
  void NoteOwners(const Pod& pod);
  void NoteRoomFreed(const Symbol& node, const cluster::ShapePtr& shape);
  void NotePlaced(const Pod& pod);
  void NotePromise(fb::PromiseKind kind, std::string_view claim_key, std::string_view target);
  void NoteDevicesGained();
  void NoteReleased(const Pod& pod, const cluster::Reservation& reservation);

  // queues.cc
  // Before an object changes. Returns the pods, other than a PodGroup's, that may then count otherwise.
  std::vector<const Pod*> NoteForShares(const StoredObject* old, const StoredObject* object);
  void CountInShares(Pod& pod, bool waits);
  void CountNodeInShares(const NodeInfo& node, int sign);
  void NoteRoomForShares(const Symbol& node);
  // These take time in proportion to the site, so they are put off until a batch has been applied.
  void RefreshShares();
  void RebuildShares();

  // Declared in an order that lets each refer to those above it.
  Settings settings_;
  Backoff backoff_;
  Header header_;
  mutable cluster::Cluster cluster_;
  volumes::VolumeCache volumes_{cluster_};
  devices::DeviceCache devices_{cluster_, settings_.device_claims,
                                settings_.workload_controllers&& settings_.admission};
  mutable framework::Framework framework_{cluster_, volumes_, header_.retry_clock_ms};
  queue::SchedulingQueue queue_;
  std::unique_ptr<shares::Shares> shares_;
  bool shares_are_stale_ = false;
  bool devices_are_uncounted_ = false;
  EffectTable effects_;
  Notes notes_;
  Timers timers_;
  std::set<Deadline> deadlines_;
  Changes changes_;
  std::array<uint64_t, kRecoveredFamilyCount> counts_{};
  int64_t second_format_objects_ = 0;
  uint64_t version_ = 0;
  // False during recovery.
  bool live_ = false;
};

}  // namespace berth::state
