// Makes the store say what the API server says.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/status/statusor.h>

#include <map>
#include <span>
#include <string>
#include <vector>

#include "tools/kube/changes.h"
#include "tools/kube/context.h"

namespace berth::kube {

struct Settlement {
  EffectId id = 0;
  Outcome outcome = Outcome::kDone;
  std::string reason;
};

class Mirror {
 public:
  explicit Mirror(Context& context) : context_(context) {}

  // Notes what an earlier run left in the store, so that the first list can be compared with it.
  absl::Status Load(const std::string& kind);

  // These only collect. Of several changes to one object, the last counts.
  void Add(Change change);
  void Replace(const std::string& kind, std::vector<Change> objects);

  // Commits what has been collected, and returns it. An object that the store refuses is marked and passed over.
  absl::StatusOr<std::vector<Change>> Commit(std::span<const Settlement> settlements);

 private:
  using Name = std::pair<std::string, std::string>;
  struct Seen {
    std::string uid;
    std::string resource_version;
    bool bound = false;
  };
  struct Kind {
    absl::flat_hash_map<Name, Seen> seen;
    // Into `changes_`.
    absl::flat_hash_map<Name, size_t> collected;
  };

  const Seen* Find(const Change& change);
  absl::Status DropUnbound(std::span<Change> changes);
  absl::Status CommitWhatIsValid(std::span<Change> changes, std::span<const Settlement> settlements);
  absl::Status CommitAll(std::span<Change> changes, std::span<const Settlement> settlements);
  void Remember(const Change& change);

  Context& context_;
  std::map<std::string, Kind> kinds_;
  // In order of arrival, which becomes the order of the queue.
  std::vector<Change> changes_;
};

}  // namespace berth::kube
