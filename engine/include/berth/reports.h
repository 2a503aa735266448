// What a Scheduler says about its state. All are owned copies. Later releases may add fields.
#pragma once

#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "berth/batch.h"

namespace berth {

struct Object {
  ObjectRef ref;
  std::string uid;
  // The full manifest, with what berth has decided written into it.
  std::string json;
};

struct Query {
  // Empty: every kind.
  std::string kind;
  // Empty: every namespace.
  std::string namespace_name;
  // As for kubectl -l.
  std::string label_selector;
  // If set, only the pods that are assumed or bound there, or have finished there.
  std::string node;
};

enum class PodState {
  // Pending, in one of the three queues.
  kActive,
  kBackoff,
  kUnschedulable,
  // Pending, and not queued: it has scheduling gates, is being deleted, or is another scheduler's.
  kGated,
  // Holding its room.
  kWaitingAtPermit,
  kAssumed,
  kBound,
  kTerminating,
  // Holding nothing.
  kSucceeded,
  kFailed,
};
std::string_view NameOf(PodState state);

struct PodStatus {
  ObjectRef pod;
  std::string uid;
  PodState state = PodState::kActive;
  // From kWaitingAtPermit on.
  std::string node;
  std::string nominated_node;
  int32_t priority = 0;
  std::string group;
  int attempts = 0;
  // Why it is not placed: for a pod that fits nowhere, kube-scheduler's message, as it stands now.
  std::string message;
  std::string last_refusal;
  // For a pending pod with a message, the reason of its PodScheduled condition: "Unschedulable", "SchedulerError" or
  // "SchedulingGated".
  std::string reason;
  // It is bound to a node that is gone or has been replaced, and may or may not be running. `message` says what to do.
  bool lost = false;
  // Its containers and sidecars; whether they are all ready; and how often they have restarted in all.
  int containers = 0;
  bool ready = false;
  int restarts = 0;
};

struct NodeUsage {
  struct Resource {
    // Millicores for "cpu"; otherwise whole units.
    int64_t allocatable = 0;
    int64_t requested = 0;
  };

  std::string name;
  bool unschedulable = false;
  // "pods" among them.
  std::map<std::string, Resource> resources;
  bool not_ready = false;
  // Its Ready condition is Unknown, or its heartbeats have stopped.
  bool unreachable = false;
  bool fenced = false;
  // Its pods have been granted more of some resource than it now has.
  bool overcommitted = false;
  // Who must lift a cordon before it takes pods again. Empty if there is none, or a manifest has made it.
  std::vector<std::string> cordoned_by;
  // By driver: how many devices are the node's own, and how many of those some claim has, whole or in part.
  std::map<std::string, Resource> devices;
};

struct DeviceStatus {
  // Quantities, as in a manifest.
  struct Capacity {
    std::string total;
    std::string used;
  };
  struct Holder {
    ObjectRef claim;
    std::string request;
    // It then takes nothing from others.
    bool admin_access = false;
    // Its share of each capacity. Empty if it has the device whole.
    std::map<std::string, std::string> consumed;
    // The claim's pods that are assumed or bound.
    std::vector<ObjectRef> pods;
  };

  std::string driver;
  std::string pool;
  std::string name;
  // Empty if several nodes may reach it.
  std::string node;
  // False if a claim has it, and no ResourceSlice lists it any more.
  bool published = true;
  // allowMultipleAllocations.
  bool shareable = false;
  // From 0 to 1: the most that is used of any of its capacities.
  double used = 0;
  std::map<std::string, Capacity> capacity;
  // "key=value:effect".
  std::vector<std::string> taints;
  std::vector<Holder> holders;
};
std::string ToJson(const DeviceStatus& device);

struct GroupStatus {
  ObjectRef group;
  // Empty for the group itself; for a subgroup, the dotted path below it.
  std::string subgroup;
  int min_member = 0;
  int members = 0;
  // Assumed or bound.
  int placed = 0;
  int bound = 0;
  int succeeded = 0;
  int failed = 0;
  // What it lacks.
  std::string message;
};

// One queue of the tree that shares a site between teams, in any dialect. Its figures include the queues below it.
struct QueueStatus {
  // Millicores for "cpu"; otherwise whole units.
  struct Resource {
    // What is never lent, what it is guaranteed, and the most that it may use. Nothing is unlimited.
    int64_t reserved = 0;
    std::optional<int64_t> nominal;
    std::optional<int64_t> limit;
    double weight = 0;
    // Its fair share, given what every queue asks for now.
    int64_t share = 0;
    int64_t used = 0;
    // What its waiting pods ask for.
    int64_t backlog = 0;
  };

  // A Cohort need not have an object. A LocalQueue has only use and backlog, and its parent is its ClusterQueue.
  ObjectRef queue;
  // Empty at the top.
  ObjectRef parent;
  // Those that it has a quota for, uses, or waits for.
  std::map<std::string, Resource> resources;
  int running_pods = 0;
  int waiting_pods = 0;
  // A gang or a Job is one workload, and so is any other pod. It runs if one of its pods does.
  int running_workloads = 0;
  int waiting_workloads = 0;
  // Why no pod can start in it; or empty.
  std::string message;
};
std::string ToJson(const QueueStatus& status);

struct HistoryEntry {
  std::chrono::system_clock::time_point time;
  // A pod; or, by its `kind`, a workload, node or volume.
  ObjectRef pod;
  // "assumed", "bound", "refused", "unschedulable", "nominated", "evicting" and the like.
  std::string event;
  std::string node;
  std::string detail;
  // The workload that it is about, or belongs to; for a CronJob's Jobs and their pods, the CronJob. Else empty.
  ObjectRef workload;
};
std::string ToJson(const HistoryEntry& entry);

// What one commit did to one object. Within a commit, an object that is replaced is deleted and then added.
struct Change {
  enum class Type { kAdded, kModified, kDeleted };

  uint64_t commit = 0;
  ObjectRef object;
  Type type = Type::kModified;
};
std::string_view NameOf(Change::Type type);
std::string ToJson(const Change& change);

struct ChangeList {
  // The last commit. Ask next for what came after it.
  uint64_t commit = 0;
  // In the order of their commits.
  std::vector<Change> changes;
};

struct Explanation {
  struct Score {
    std::string plugin;
    int64_t score = 0;
  };
  struct Node {
    std::string name;
    bool feasible = false;
    std::vector<std::string> reasons;
    int64_t score = 0;
    // Weighted, by plugin, in the profile's order.
    std::vector<Score> scores;
    // Claims that would be newly matched to existing volumes.
    std::vector<Effect::Volume> volumes;
    // Devices that would be newly allocated.
    std::vector<Effect::Device> devices;
  };
  struct Preemption {
    std::string node;
    std::vector<ObjectRef> victims;
  };

  ObjectRef pod;
  // Empty if it would not be placed; `message` then says why.
  std::string node;
  std::string message;
  // By name.
  std::vector<Node> nodes;
  std::optional<Preemption> preemption;
};
std::string ToJson(const Explanation& explanation);

// Counters run from Open.
struct Metrics {
  // Bucket i counts durations of at most 2^i microseconds that no earlier bucket holds; the last holds the rest.
  struct Histogram {
    uint64_t buckets[26] = {};
    uint64_t count = 0;
    double sum_seconds = 0;
  };

  uint64_t nodes = 0;
  uint64_t pods = 0;
  uint64_t assumed_pods = 0;
  uint64_t active_pods = 0;
  uint64_t backoff_pods = 0;
  uint64_t unschedulable_pods = 0;
  uint64_t gated_pods = 0;
  uint64_t open_effects = 0;

  uint64_t attempts_scheduled = 0;
  uint64_t attempts_unschedulable = 0;
  uint64_t attempts_error = 0;
  uint64_t preemption_attempts = 0;
  uint64_t preemption_victims = 0;
  uint64_t pods_woken = 0;
  uint64_t bytes_written = 0;
  Histogram commit_latency;

  // Gauges too: nodes that are not ready or unreachable, and pods that are PodStatus::lost.
  uint64_t down_nodes = 0;
  uint64_t lost_pods = 0;
};

struct StoreInfo {
  // Options::host of its owner. Empty if a repair has lost that, until a host opens it that is not a visitor.
  std::string host;
  uint32_t format_version = 0;
  uint32_t epoch = 0;
  // It counts up by one; but a restore goes on from a much higher number, which is still below 2^53.
  uint64_t commit_number = 0;
  // Restored, and deciding nothing until Resume.
  bool paused = false;
  // An earlier release has stored objects of which this one can read more: see Scheduler::Upgrade.
  bool needs_upgrade = false;
  // It is a fork, or was opened with Options::dry_run.
  bool dry_run = false;
};

struct UpgradeResult {
  // Objects that gained something.
  int updated = 0;
  // Why each object that this release cannot read stays as it was.
  std::vector<std::string> invalid;
};

}  // namespace berth
