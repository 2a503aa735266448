// Changes for a Scheduler, and the effects that it asks its host to carry out.
#pragma once

#include <absl/status/status.h>

#include <chrono>
#include <cstdint>
#include <memory>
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

  bool operator==(const ObjectRef&) const = default;
};

// Never reused, not even after a restore. Below 2^53, so it survives any JSON reader.
using EffectId = uint64_t;

// Later releases may add reasons; and types, which are offered only to hosts that ask for them.
enum class EffectType { kBind, kEvict, kProvision };
enum class EvictReason { kNone, kPreempted, kScaledDown, kReplaced, kDrained, kGangBroken, kRequested };

struct Effect {
  struct Volume {
    // In the pod's namespace.
    std::string claim;
    std::string volume;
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
};

enum class Outcome {
  kDone,
  // It certainly did not happen.
  kRefused,
  // The attempt is over and its result unknown. The effect stays open and the hold stays.
  kSent,
};

// "bind", "scaled down": as in JSON.
std::string_view NameOf(EffectType type);
std::string_view NameOf(EvictReason reason);
std::string ToJson(const Effect& effect);

struct ApplyOptions {
  // Names the text in errors and warnings.
  std::string source = "input";
  std::string default_namespace = "default";
  // Otherwise Secrets are skipped, with a warning.
  bool keep_secrets = false;
  // If set, the commit fails unless the stored object has this UID.
  std::string if_uid;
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
  // Says that the object is gone. The commit fails if there is none, or if `if_uid` is set and is not its UID.
  void Delete(ObjectRef object, std::string if_uid = {});
  // The same, but an object that is missing or has another UID is passed over.
  void DeleteIfPresent(ObjectRef object, std::string if_uid = {});
  // The first kDone or kRefused is final. Settling a closed effect changes nothing. The first 1 KiB of
  // `reason` is kept.
  void Settle(EffectId id, Outcome outcome, std::string reason = {});

  bool empty() const;
  // What Apply has added, in order.
  std::vector<ObjectRef> applied() const;
  // Misspelt fields, skipped Secrets and the like.
  const std::vector<std::string>& warnings() const;

  // Not for hosts.
  struct Contents;

 private:
  friend class Scheduler;
  Contents& contents();

  // Null until something is added.
  std::unique_ptr<Contents> contents_;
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
  // Changes that were made, but that an API server would have refused or followed up.
  std::vector<std::string> warnings;
};

}  // namespace berth
