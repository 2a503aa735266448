// Bytes that last: records in column families, committed in atomic, synced batches. rocks/open.h makes a Store.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "schema/records.h"

namespace berth::storage {

// The format of a new store, and the highest that this build reads.
inline constexpr uint32_t kFirstFormatVersion = 1;
inline constexpr uint32_t kFormatVersion = 2;

// The empty key, and in kDefault keys that begin with '.', are the store's own: Get and Scan leave them out.
class Reader {
 public:
  // Both views last for the call. The value is aligned for FlatBuffers.
  using Visitor = absl::FunctionRef<absl::Status(std::string_view key, std::string_view value)>;

  virtual ~Reader() = default;

  virtual absl::StatusOr<std::optional<std::string>> Get(Family family, std::string_view key) const = 0;
  // Visits every record whose key has the prefix, in key order, or fails. Stops at the visitor's first error, and
  // returns it. The visitor may call Get.
  virtual absl::Status Scan(Family family, std::string_view prefix, Visitor visitor) const = 0;

  virtual uint64_t commit_number() const = 0;
  virtual uint32_t format_version() const = 0;
};

enum class CopyKind {
  kStore,
  // Can be read and restored, but not opened for writing: it would give out ids that the original has given since.
  kBackup,
  // The same, and it has never held a Secret. Deleting one later would leave its bytes in the files.
  kBackupWithoutSecrets,
};

// Looks at the copy that is about to be replaced, and may refuse.
using MayReplace = std::function<absl::Status(const Reader& old_copy)>;

// One commit of a Store. It may be used on another thread while the Store commits, and must be destroyed before it.
class Snapshot : public Reader {
 public:
  // Reads every byte of the store's files, as they are now, against its checksum.
  virtual absl::Status Verify() const = 0;
  // Makes a new store of the same format in `directory`, which holds this commit and `amendments` on top of it. What
  // they delete or replace leaves no byte in the copy. It appears whole or not at all, and takes bounded memory.
  // AlreadyExists: `directory` holds a store. InvalidArgument: it holds something else, or its parent is missing.
  // With `may_replace`, a copy of the same kind that is there already is brought up to date instead: in one commit, of
  // the records that differ, which are held in memory.
  virtual absl::Status CopyTo(const std::string& directory, const RecordBatch& amendments, CopyKind kind,
                              const MayReplace& may_replace = nullptr) const = 0;
};

// Calls on a Store must not overlap.
class Store : public Reader {
 public:
  // On disk if OK. After a failure the batch is there wholly or not at all, and every later call fails.
  // InvalidArgument: it writes one of the store's own keys.
  virtual absl::Status Commit(const RecordBatch& batch) = 0;

  // Makes builds that read only lower formats refuse the store as too new. Call it before the first commit that they
  // would get wrong. It lasts and fails as a commit does, and does nothing if the format is that high already.
  virtual absl::Status RaiseFormat(uint32_t version) = 0;

  // Cheap: it copies no record.
  virtual absl::StatusOr<std::unique_ptr<Snapshot>> TakeSnapshot() const = 0;

  // Since it was opened.
  virtual uint64_t bytes_written() const = 0;
};

}  // namespace berth::storage
