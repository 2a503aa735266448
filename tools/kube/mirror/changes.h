// Reads what the API server lists and watches, into the form that the store takes.
#pragma once

#include <absl/status/statusor.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "berth/batch.h"
#include "schema/manifest/manifest.h"
#include "tools/kube/api/resources.h"
#include "tools/kube/api/settings.h"

namespace berth::kube {

// An object's namespace and name.
using Name = std::pair<std::string, std::string>;

inline Name NameIn(const ObjectRef& ref) { return {ref.namespace_name, ref.name}; }
// "shop/cart", or "n1".
std::string FullName(const ObjectRef& ref);

// What the status of a pod says about scheduling it.
struct Standing {
  bool operator==(const Standing&) const = default;

  // Of a false PodScheduled condition.
  std::string reason;
  std::string message;
  std::string nominated_node;
};

// The status of a PodGroup or a queue that no other controller has written.
struct ShownStatus {
  // Of the object, at the API server.
  std::string path;
  Json status;
  bool written_by_berth = false;
};

// An object as it now is.
struct Change {
  // Of these, only the first three are known of a pod that cannot be read.
  struct Pod {
    std::string node;
    bool finished = false;
    // Its schedulerName is one of ours.
    bool ours = false;
    int32_t priority = 0;
    // The name of its PodGroup.
    std::string group;
    // When a Binding gave it its node, in Unix seconds. 0 if none has, or the pod is not ours.
    int64_t bound_at = 0;
    // Its ResourceClaims, while it waits for us.
    std::vector<std::string> claims;
  };

  bool deleted() const { return !exists; }

  ObjectRef ref;
  std::string uid;
  std::string resource_version;
  std::string created;
  bool exists = false;
  // It has a nodeName, a volumeName or a claimRef.
  bool bound = false;
  // The store is to forget what it has of this object first.
  bool anew = false;
  // Ready for a Batch, which consumes it. Null if the object is deleted or cannot be read, or to save memory.
  std::shared_ptr<schema::Manifest> manifest;
  // The same as text, in case that batch is refused and the object has to go into another.
  std::string json;
  Pod pod;
  // Set for a pod that waits for us. Its PodScheduled condition is kept here and not stored, so that the watch event
  // for our own status patch changes nothing in the store.
  std::optional<Standing> standing;
  // Likewise.
  std::shared_ptr<const ShownStatus> shown;
  // Set for a ResourceClaim that is allocated: the UIDs of those who hold it.
  std::optional<std::vector<std::string>> reserved_for;
  // Why the store did not take it.
  std::string refusal;
};

struct Page {
  std::vector<Change> items;
  std::string resource_version;
  // Empty on the last page.
  std::string next;
};

struct WatchEvent {
  std::string resource_version;
  // Unset for a bookmark.
  std::optional<Change> change;
};

struct ChangeReader {
  // An object beyond berth's limits gets a refusal, and does not fail its page.
  Change Read(Json object, const absl::Status& fault = {}) const;
  absl::StatusOr<Page> ReadPage(std::string_view text) const;
  // An ERROR event gives an error: OutOfRange if the watch's resourceVersion has expired.
  absl::StatusOr<WatchEvent> ReadEvent(std::string_view line) const;
  // "/api/v1/pods".
  std::string Collection() const;

  const Resource& resource;
  std::string_view version;
  const Settings& settings;
};

}  // namespace berth::kube
