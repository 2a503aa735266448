// Reads what the API server lists and watches, into the form that the store takes.
#pragma once

#include <absl/status/statusor.h>

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "berth/batch.h"
#include "schema/manifest/manifest.h"
#include "tools/kube/api/resources.h"
#include "tools/kube/settings.h"

namespace berth::kube {

// What the status of a pod says about scheduling it.
struct Standing {
  bool operator==(const Standing&) const = default;

  // Of a false PodScheduled condition.
  std::string reason;
  std::string message;
  std::string nominated_node;
};

// An object as it now is.
struct Change {
  bool deleted() const { return !exists; }

  ObjectRef ref;
  std::string uid;
  std::string resource_version;
  std::string created;
  bool exists = false;
  // Ready for a Batch, which consumes it. Null if the object is deleted or cannot be read.
  std::shared_ptr<schema::Manifest> manifest;
  // The same as text, in case that batch is refused and the object has to go into another.
  std::string json;
  // It has a nodeName, a volumeName or a claimRef.
  bool bound = false;
  // Set for a pod that waits for us. Its PodScheduled condition is kept here and not stored, so that the watch event
  // for our own status patch changes nothing in the store.
  std::optional<Standing> standing;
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
  absl::StatusOr<Page> ReadPage(std::string_view text) const;
  // An ERROR event gives an error: OutOfRange if the watch's resourceVersion has expired.
  absl::StatusOr<WatchEvent> ReadEvent(std::string_view line) const;

  const Resource& resource;
  std::string_view version;
  const Settings& settings;
};

}  // namespace berth::kube
