// What a Batch holds, for the engine and for `berth kube`.
#pragma once

#include <deque>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "berth/batch.h"
#include "schema/manifest/manifest.h"

namespace berth {

struct BatchContents {
  struct Apply {
    schema::Manifest manifest;
    std::string if_uid;
  };
  struct Delete {
    ObjectRef object;
    std::string if_uid;
    bool must_exist = true;
    DeleteOptions options;
    // It goes because its Namespace does or its set says so, which says nothing of whether it still runs.
    bool cascaded = false;
  };
  struct Settle {
    EffectId id;
    Outcome outcome;
    std::string reason;
  };
  // The small changes hold what the caller gave. engine/edits checks them, and turns those that edit a manifest into an
  // Apply before admission sees the batch.
  struct Report {
    ObjectRef pod;
    std::string uid;
    PodPhase phase = PodPhase::kRunning;
    std::string message;
    // Unset for SetPhase.
    std::optional<PodHealth> health;
  };
  struct Evict {
    ObjectRef pod;
    std::string if_uid;
  };
  struct Patch {
    ObjectRef object;
    std::string merge_patch;
    std::string if_uid;
  };
  struct Label {
    ObjectRef object;
    std::string key;
    std::optional<std::string> value;
    EditOptions options;
    bool annotation = false;
  };
  struct Taint {
    std::string node;
    std::string taint;
    TaintOptions options;
    bool lift = false;
  };
  struct Cordon {
    std::string node;
    bool unschedulable = true;
    std::string by;
  };
  struct Rollout {
    enum class Verb { kScale, kPause, kResume, kRestart, kUndo };

    ObjectRef workload;
    Verb verb = Verb::kScale;
    // The replicas, or the revision to go back to.
    int64_t number = 0;
  };
  using Change = std::variant<Apply, Delete, Settle, Report, Evict, Patch, Label, Taint, Cordon, Rollout>;

  struct Set {
    std::string name;
    SetOptions options;
  };
  // Where an object was last given: indexes into `changes` and `sources`.
  struct Mention {
    uint32_t change = 0;
    uint32_t source = 0;
  };

  static BatchContents& Of(Batch& batch);

  // A change is large, so a vector would copy megabytes as a large batch grows.
  std::deque<Change> changes;
  // Whose cordons and taints it sets and lifts, where a change names nobody. Empty: Options::host of who commits it.
  std::string author;
  // It comes through the host from an operator, who like a visitor cannot know that a pod has stopped.
  bool from_visitor = false;
  std::vector<std::string> warnings;
  int skipped_secrets = 0;
  absl::Status first_error;
  std::optional<Set> set;
  // The names of the texts that were applied, and of the first that was blank.
  std::vector<std::string> sources;
  std::optional<std::string> empty_source;
  // By the hash of the object's reference.
  std::unordered_map<size_t, Mention> mentions;
};

// Applies an object that has been read already.
void AddManifest(Batch& batch, schema::Manifest manifest);

// Reads a manifest that berth has stored. Its name may have been generated, and its namespace a default.
absl::StatusOr<schema::Manifest> ReadStored(const ObjectRef& ref, std::string_view json);

// "Pod default/web", for messages.
std::string Describe(const ObjectRef& ref);
// Between a reference with a canonical kind and "Kind/namespace/name".
std::string ManifestKeyOf(const ObjectRef& ref);
ObjectRef RefOfManifestKey(std::string_view key);
inline ObjectRef RefOf(const schema::Manifest& manifest) {
  return {manifest.object->kind, manifest.object->metadata->namespace_name, manifest.object->metadata->name};
}

}  // namespace berth
