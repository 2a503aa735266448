// The change feed: which objects each commit added, modified and deleted. It is written in that same commit, to a ring
// of records in the history family.
//
// A record's `changes` name objects by their "Kind/namespace/name". Each is a byte for its Change::Type, a byte for
// how much of the key before it is repeated, two for the length of the rest of its key, and that rest.
#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <string>
#include <vector>

#include "berth/reports.h"
#include "engine/state/state.h"

namespace berth::state {

class FeedWriter {
 public:
  void Note(std::string_view manifest_key, Change::Type type);
  // Adds the records of `header.commit` to the batch, and counts them in the header.
  void Seal(Header& header, RecordBatch& batch);
  void Clear();

 private:
  struct Changed {
    // Of its key, in `keys_`.
    size_t offset;
    size_t size;
    // The first and the last time that it came or went.
    std::optional<Change::Type> first;
    std::optional<Change::Type> last;
  };

  std::string_view KeyOf(const Changed& changed) const {
    return std::string_view(keys_).substr(changed.offset, changed.size);
  }
  Changed& Obtain(std::string_view key);

  std::string keys_;
  std::vector<Changed> changed_;
  // Into `changed_`, by the key's hash; or by the next number, if another key has that.
  absl::flat_hash_map<size_t, size_t> index_;
};

using HistoryGetter = absl::FunctionRef<absl::StatusOr<std::optional<std::string>>(std::string_view key)>;

// As Scheduler::Changes. `get` reads the commit that `header` is of.
absl::StatusOr<ChangeList> ReadChanges(const Header& header, HistoryGetter get, std::optional<uint64_t> since);

}  // namespace berth::state
