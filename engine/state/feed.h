// The change feed: which objects each commit added, modified and deleted. It is written in that same commit, to a ring
// of records in the history family.
//
// A record's `changes` are in the order of their "Kind/namespace/name". Each is a byte for its Change::Type, a byte for
// how much of the key before it is repeated, two for the length of the rest of its key, and that rest.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "berth/reports.h"
#include "engine/state/state.h"

namespace berth::state {

class FeedWriter {
 public:
  void Note(std::string manifest_key, Change::Type type);
  // Adds the records of `header.commit` to the batch, and counts them in the header.
  void Seal(Header& header, RecordBatch& batch);
  void Clear() { events_ = std::vector<Event>(); }

 private:
  struct Event {
    std::string key;
    Change::Type type;
  };

  std::vector<Event> events_;
};

using HistoryGetter = absl::FunctionRef<absl::StatusOr<std::optional<std::string>>(std::string_view key)>;

// As Scheduler::Changes. `get` reads the commit that `header` is of.
absl::StatusOr<ChangeList> ReadChanges(const Header& header, HistoryGetter get, std::optional<uint64_t> since);

}  // namespace berth::state
