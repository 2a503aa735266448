// Makes the store say what the API server says.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "tools/kube/mirror/changes.h"
#include "tools/kube/mirror/context.h"
#include "tools/kube/mirror/quarantine.h"
#include "tools/kube/mirror/reflector.h"

namespace berth::kube {

struct Settlement {
  EffectId id = 0;
  Outcome outcome = Outcome::kDone;
  std::string reason;
};

class Mirror {
 public:
  explicit Mirror(Context& context) : context_(context) {}

  // Notes what an earlier run left in the store, so that the first lists can be compared with it.
  absl::Status Load();

  // These three only collect. Of several changes to one object, the last counts.
  void Add(Change change);
  // For the answer to a write of ours. The older versions that the watch has yet to bring are then passed over.
  void AddAhead(Change change);
  // Deletes the kind's other objects.
  void Retain(const std::string& kind, const std::vector<Name>& names);
  // Calls Add and Retain.
  Observer observer() { return {std::bind_front(&Mirror::Add, this), std::bind_front(&Mirror::Retain, this)}; }
  // Enough is collected for a commit of the largest size.
  bool full() const { return changes_.size() >= kChangesInCommit; }

  // Commits what has been collected, and returns it. An object that the store refuses is marked and passed over.
  absl::StatusOr<std::vector<Change>> Commit(std::span<const Settlement> settlements = {});
  const Quarantine& quarantine() const { return quarantine_; }

 private:
  // Bounds the memory that a long list takes. No Step runs between the parts, so they need not be one commit.
  static constexpr size_t kChangesInCommit = 500;

  struct Seen {
    std::string uid;
    std::string resource_version;
    bool bound = false;
  };
  struct Kind {
    absl::flat_hash_map<Name, Seen> seen;
    // Into `changes_`.
    absl::flat_hash_map<Name, size_t> collected;
    // The versions from AddAhead that the watch has not reached.
    absl::flat_hash_map<Name, std::string> ahead;
  };

  absl::Status LoadKind(const std::string& kind);
  const Seen* Find(const Change& change);
  absl::Status DropUnbound(std::span<Change> changes);
  absl::Status CommitWhatIsValid(std::span<Change> changes, std::span<const Settlement> settlements);
  absl::Status CommitAll(std::span<Change> changes, std::span<const Settlement> settlements);
  void Remember(const Change& change);

  Context& context_;
  std::map<std::string, Kind> kinds_;
  // In order of arrival, which becomes the order of the queue.
  std::vector<Change> changes_;
  Quarantine quarantine_{context_};
};

}  // namespace berth::kube
