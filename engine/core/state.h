// Everything that the records add up to. It changes only through Replay, live and in recovery alike.
#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/status/status.h>

#include <array>
#include <set>
#include <string>
#include <vector>

#include "engine/core/effects.h"
#include "engine/core/loaded_pods.h"
#include "engine/core/timers.h"
#include "engine/framework/framework.h"
#include "engine/queue/scheduling_queue.h"
#include "schema/records.h"

namespace berth::core {

using cluster::NodeInfo;
using cluster::Symbol;

inline constexpr std::string_view kHeaderKey = "header";
inline constexpr std::string_view kSettingsKey = "settings";

// The in-memory forms of the tables of the same names.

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
};

struct Settings {
  bool operator==(const Settings&) const = default;

  std::string host;
  std::string configuration;
  std::vector<std::string> host_plugins;
  bool admission = true;
  bool workload_controllers = true;
  bool volume_controller = true;
  bool budget_controller = true;
  int64_t assumed_ttl_ms = 0;
};

// What has happened that controllers and waiting pods have yet to hear of. Replay notes it, so that no change can
// forget to.
struct Changes {
  bool empty() const { return events == 0 && claims.empty() && groups.empty() && workloads.empty(); }

  cluster::Events events = 0;
  // Where kNodeChanged and kRoomFreed happened.
  std::vector<Symbol> nodes;
  // Of the pods behind kCountedPodChanged.
  std::vector<cluster::ShapePtr> shapes;
  // By key.
  std::set<std::string> claims;
  std::set<std::string> groups;
  // Those that changed, came or went, or one of whose pods did.
  std::set<std::string> workloads;
};

class State {
 public:
  State() = default;

  // Checks a stored record, and replays it. DataLoss: it is malformed, or refers to something that is not there.
  absl::Status Load(Family family, std::string_view key, std::string_view value);
  // `value` is well-formed and aligned.
  void Replay(Family family, std::string_view key, RecordValue value);

  // Ends recovery. Only now are pods queued, since most that look pending when they are loaded turn out to be bound.
  void GoLive();

  int64_t wall_seconds() const { return header.wall_ms / 1000; }
  // Null if there is none. Pods have no such form.
  const StoredObject* FindObject(Family family, std::string_view key) const;
  // Why a pending pod is in no queue, or empty.
  std::string GateOn(const Pod& pod) const;

  // Declared in an order that lets each refer to those above it.
  cluster::Cluster cluster;
  volumes::VolumeCache volumes{cluster};
  framework::Framework framework{cluster, volumes};
  queue::SchedulingQueue queue;
  EffectTable effects;
  Timers timers;
  // Not stored, since they follow from Permit waits ("permit/pod") and from binds that were sent ("ttl/effect").
  Timers deadlines;
  Changes changes;

  Header header;
  Settings settings;
  int64_t initial_backoff_ms = 0;
  int64_t max_backoff_ms = 0;
  // Records in each family.
  std::array<uint64_t, kRecoveredFamilyCount> counts{};
  // False during recovery.
  bool live = false;

 private:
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
  bool ReplayEffect(std::string_view key, const fb::Effect* record);
  bool ReplayTimer(std::string_view key, const fb::Timer* record);
  void ReplayHeader(const fb::Header& record);

  template <typename Edit>
  void EditPod(Pod& pod, Edit edit);
  void Enqueue(Pod& pod);
  void NoteRoomFreed(const Symbol& node, const cluster::ShapePtr& shape);
  void NotePlaced(const Pod& pod);
  void NoteFamilyOf(const Pod& pod);

  // Only during recovery.
  LoadedPods loaded_;
};

// DataLoss if it is malformed.
absl::StatusOr<Settings> DecodeSettings(std::string_view value);

}  // namespace berth::core
