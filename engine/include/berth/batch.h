// Changes for a Scheduler, and the effects that it asks its host to carry out.
#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <compare>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace berth {

struct ObjectRef {
  // As in a manifest ("Pod"), or as kubectl takes it ("pods", "po", "podgroups.scheduling.volcano.sh").
  std::string kind;
  // Ignored for kinds that have none. Empty means "default".
  std::string namespace_name;
  std::string name;

  // By their spelling: "po" and "Pod" differ. What berth returns always has the kind as in a manifest.
  auto operator<=>(const ObjectRef&) const = default;
};

// Never reused, not even after a restore. Below 2^53, so it survives any JSON reader.
using EffectId = uint64_t;

// Later releases may add reasons; and types, which are offered only to hosts that ask for them.
enum class EffectType { kBind, kEvict, kProvision, kDeprovision, kResize };
enum class EvictReason {
  kNone,
  kPreempted,
  kScaledDown,
  kReplaced,
  kDrained,
  kGangBroken,
  kRequested,
  kTainted,
  kMoved
};

struct Effect {
  struct Volume {
    // In the pod's namespace.
    std::string claim;
    std::string volume;
  };
  struct Device {
    // A ResourceClaim in the pod's namespace.
    std::string claim;
    // For an option of firstAvailable, "request/option".
    std::string request;
    std::string driver;
    std::string pool;
    std::string name;
  };
  struct ResourceClaim {
    std::string name;
    // Empty for the one that berth makes for extended resources.
    std::string uid;
    // Its status.allocation as JSON: the devices, the share of each, and the drivers' configuration.
    std::string allocation;
  };

  EffectId id = 0;
  EffectType type = EffectType::kBind;
  // For kEvict, the victim. For a claim that binds immediately, kProvision has neither pod nor node.
  ObjectRef pod;
  std::string uid;
  std::string node;
  // The name of the pod's PodGroup.
  std::string group;
  // kBind: the claims that this decision matched to existing volumes.
  std::vector<Volume> volumes;
  // kProvision.
  ObjectRef claim;
  // kEvict.
  EvictReason reason = EvictReason::kNone;
  // It was open when the store was opened, so the host may have seen it, or even done it.
  bool repeat = false;
  // It has been settled as kSent.
  bool sent = false;
  std::chrono::system_clock::time_point created;
  // kDeprovision: the PersistentVolume whose storage is to be removed.
  std::string volume;
  // StoreInfo::epoch, which each restore raises. A node that has seen a higher one should refuse this effect.
  uint32_t epoch = 0;
  // kEvict with kPreempted: the pod for which the room is made.
  ObjectRef preemptor;
  // kBind: the devices that are newly allocated, because no bound pod had their claim.
  std::vector<Device> devices;
  // kBind: each of the pod's ResourceClaims, newly allocated or not.
  std::vector<ResourceClaim> resource_claims;
};

enum class Outcome {
  kDone,
  // It certainly did not happen.
  kRefused,
  // The attempt is over and its result unknown. The effect stays open, and the pod keeps its room.
  kSent,
};

// "bind", "scaled down": as in JSON.
std::string_view NameOf(EffectType type);
std::string_view NameOf(EvictReason reason);
std::string ToJson(const Effect& effect);

// What to do about a field that is all but a scheduling field, such as `nodeSelecter`.
enum class Validation {
  kStrict,
  // Pass over it with a warning, as kubectl's --validate=warn does.
  kWarn,
  // The objects come from an API server. Only what berth cannot work with is refused, and Secrets are kept.
  kTrusted,
};

struct ApplyOptions {
  // Names the text in errors and warnings.
  std::string source = "input";
  std::string default_namespace = "default";
  // Otherwise Secrets are skipped, with a warning.
  bool keep_secrets = false;
  // If set, the commit fails unless the stored object has this UID.
  std::string if_uid;
  Validation validation = Validation::kStrict;
};

struct DeleteOptions {
  // In another host's store: the pod is gone already, so no evict effect is needed.
  bool force = false;
  // For a Namespace: delete what is in it too, evicting the pods that may be running.
  bool cascade = false;
};

struct SetOptions {
  // Delete the set's objects that the batch does not give. Running pods are evicted, and claims wait for them.
  bool prune = false;
  // Leave alone an object that the set last gave just so, with any change that Scale or UndoRollout has made since.
  bool keep_edits = false;
};

enum class PodPhase { kRunning, kSucceeded, kFailed };

// What a kubelet would say of a pod besides its phase. Each report takes the place of the last.
struct PodHealth {
  struct Container {
    std::string name;
    int restarts = 0;
    // Set if it has ended, and is not running again.
    std::optional<int> exit_code;
    // Set if it is running again: how its last run ended.
    std::optional<int> last_exit_code;
    // For either of those, such as "OOMKilled".
    std::string reason;
  };

  bool ready = false;
  // Those that have neither restarted nor ended may be left out.
  std::vector<Container> containers;
};

struct EditOptions {
  // If set, the commit fails unless the object has this UID.
  std::string if_uid;
  // Without this, giving a label or annotation another value than it has is Aborted.
  bool overwrite = true;
};

// In place of a name, lifts a cordon or taint whoever has set it.
inline constexpr std::string_view kAnyone = "*";

struct TaintOptions {
  // Who sets or lifts it. Empty: Options::host.
  std::string by;
  // As kubectl without --overwrite: another value for a taint that is there is Aborted, and lifting one that is not
  // there is NotFound.
  bool strict = false;
};

// Changes that commit together or not at all. Objects may refer to each other in any order. Not thread-safe.
class Batch {
 public:
  Batch();
  Batch(Batch&&) noexcept;
  Batch& operator=(Batch&&) noexcept;
  ~Batch();

  // Adds or updates every object in YAML or JSON `manifests`.
  // InvalidArgument names the line, object and field. A batch in which this has failed cannot be committed.
  absl::Status Apply(std::string_view manifests, const ApplyOptions& options = {});
  // The same for a file, or for the .yaml, .yml and .json files of a folder, by name and less hidden ones. Each is its
  // own `source`, and may have up to 1 GiB. A folder without such a file is an error.
  absl::Status ApplyPath(const std::string& path, const ApplyOptions& options = {}, bool recursive = false);
  // Makes all that the batch applies one set of that name. A finished Job, or a placed pod without an owner, is
  // replaced if it cannot be updated. The commit fails if the batch has no object, has one without a name, or would
  // change one that another set holds.
  void MakeSet(std::string name, SetOptions options = {});
  // From the store's own host, says that a pod or node is gone. A claim or volume that is in use stays, terminating,
  // until it is not; and so does a running pod that a visitor deletes, until the host has evicted it.
  // The commit fails if there is no such object, or if `if_uid` is set and is not its UID.
  void Delete(ObjectRef object, std::string if_uid = {}, DeleteOptions options = {});
  // The same, but an object that is missing or has another UID is passed over.
  void DeleteIfPresent(ObjectRef object, std::string if_uid = {}, DeleteOptions options = {});
  // The first kDone or kRefused is final. Settling a closed effect changes nothing. The first 1 KiB of
  // `reason` is kept.
  void Settle(EffectId id, Outcome outcome, std::string reason = {});

  // The rest are as the Scheduler's calls of these names, and are checked by the commit. Each works on the object as
  // the store and the batch's earlier changes leave it.

  // A report on a pod that is gone, has another UID or has no bind is passed over: see CommitResult::stale.
  void SetPhase(ObjectRef pod, std::string uid, PodPhase phase, std::string message = {});
  void Report(ObjectRef pod, std::string uid, PodPhase phase, PodHealth health, std::string message = {});
  // The stored budgets must allow all of the batch's evictions together.
  void Evict(ObjectRef pod, std::string if_uid = {});
  void Patch(ObjectRef object, std::string merge_patch, std::string if_uid = {});
  void Label(ObjectRef object, std::string key, std::optional<std::string> value, EditOptions options = {});
  void Annotate(ObjectRef object, std::string key, std::optional<std::string> value, EditOptions options = {});
  void Taint(std::string node, std::string taint, TaintOptions options = {});
  void Untaint(std::string node, std::string taint, TaintOptions options = {});
  void Cordon(std::string node, bool unschedulable = true, std::string by = {});
  void Scale(ObjectRef workload, int replicas);
  void PauseRollout(ObjectRef deployment, bool paused = true);
  void RestartRollout(ObjectRef workload);
  void UndoRollout(ObjectRef workload, int64_t to_revision = 0);

  bool empty() const;
  // What Apply has added, in order.
  std::vector<ObjectRef> applied() const;
  // Misspelt fields, skipped Secrets and the like.
  const std::vector<std::string>& warnings() const;

 private:
  friend struct BatchContents;

  // Null until something is added.
  std::unique_ptr<struct BatchContents> contents_;
};

struct CommitResult {
  int created = 0;
  int updated = 0;
  int unchanged = 0;
  int deleted = 0;
  // Of the applied objects, those of kinds that berth only keeps.
  int uninterpreted = 0;
  // Effects that had been settled, fulfilled or withdrawn before.
  std::vector<EffectId> already_closed;
  // The batch's own, and those that only the stored objects could show.
  std::vector<std::string> warnings;
  // Asked to go, and still there: they are in use, or wait for the host. They are not counted as deleted.
  std::vector<ObjectRef> terminating;
  // Those of the deleted and terminating objects that SetOptions::prune has chosen.
  std::vector<ObjectRef> pruned;
  // The pods whose reports were passed over. Whatever still runs under such a report's UID is not berth's.
  std::vector<ObjectRef> stale;
};

}  // namespace berth

template <>
struct std::hash<berth::ObjectRef> {
  size_t operator()(const berth::ObjectRef& ref) const noexcept {
    const std::hash<std::string> of;
    return (of(ref.kind) * 31 + of(ref.namespace_name)) * 31 + of(ref.name);
  }
};
