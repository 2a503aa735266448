// Bytes that last: records in column families, committed in atomic, synced batches.
#pragma once

#include <absl/functional/function_ref.h>
#include <absl/status/statusor.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "schema/records.h"

namespace rocksdb {
class FileSystem;
}

namespace berth::storage {

inline constexpr uint32_t kFormatVersion = 1;

enum class Mode { kMustExist, kCreateIfMissing, kReadOnly };

struct StoreOptions {
  std::string directory;
  Mode mode = Mode::kMustExist;
  // Shown to a second writer, with the process id.
  std::string holder = "berth";
  // All of the store's file I/O goes through this if it is set. Tests cut the power with it.
  std::shared_ptr<rocksdb::FileSystem> file_system;
};

// Calls must not overlap. The empty key, and in kDefault keys that begin with '.', are the store's own: Commit refuses
// them, and Get and Scan leave them out.
class Store {
 public:
  // Both views last for the call. The value is aligned for FlatBuffers.
  using Visitor = absl::FunctionRef<absl::Status(std::string_view key, std::string_view value)>;

  // NotFound: there is no store. Unavailable: another writer has it. Unimplemented: its format is too new.
  // DataLoss: it is damaged, and no file has been changed. ResourceExhausted: no space.
  // InvalidArgument: the directory holds something else. Internal: an I/O error.
  // A read-only store shows one commit, also beside a live writer, and changes no file.
  static absl::StatusOr<std::unique_ptr<Store>> Open(const StoreOptions& options);
  static std::unique_ptr<Store> InMemory();

  virtual ~Store() = default;

  // On disk if OK. After a failure the batch is there wholly or not at all, and every later call fails.
  virtual absl::Status Commit(const RecordBatch& batch) = 0;

  virtual absl::StatusOr<std::optional<std::string>> Get(Family family, std::string_view key) const = 0;
  // In key order. Stops at the visitor's first error, and returns it.
  virtual absl::Status Scan(Family family, std::string_view prefix, Visitor visitor) const = 0;

  // Reads every byte against its checksum.
  virtual absl::Status Verify() const = 0;
  // Makes a new store in `directory` that holds the present commit, and `amendments` on top of it. It appears whole
  // or not at all. Works from a read-only store. AlreadyExists: `directory` holds a store.
  virtual absl::Status CopyTo(const std::string& directory, const RecordBatch& amendments) const = 0;

  virtual uint64_t commit_number() const = 0;
  // Since Open.
  virtual uint64_t bytes_written() const = 0;
};

}  // namespace berth::storage
