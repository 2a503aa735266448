// How to get a Store.
#pragma once

#include <memory>
#include <string>

#include "storage/store.h"

namespace rocksdb {
class FileSystem;
class SystemClock;
}  // namespace rocksdb

namespace berth::storage {

enum class Mode { kMustExist, kCreateIfMissing, kReadOnly };

struct StoreOptions {
  std::string directory;
  Mode mode = Mode::kMustExist;
  // Shown to a second writer, with the process id.
  std::string holder = "berth";
  // All of the store's file I/O goes through this if it is set. Tests cut the power with it.
  std::shared_ptr<rocksdb::FileSystem> file_system;
  // RocksDB sleeps for a second after a failed flush. Tests that fail hundreds of them pass a clock that does not.
  std::shared_ptr<rocksdb::SystemClock> clock;
  // What a writer expects to find. Only the replacing of a backup writes to one.
  CopyKind kind = CopyKind::kStore;
};

// NotFound: there is no store. Unavailable: another writer has it. Unimplemented: its format is too new.
// DataLoss: it is damaged, and no file has been changed. ResourceExhausted: no space.
// FailedPrecondition: it is of another `kind`. Internal: an I/O error, or no memory.
// InvalidArgument: the directory holds something else, or its parent is missing.
// A read-only store shows one commit, also beside a live writer, and changes no file.
absl::StatusOr<std::unique_ptr<Store>> OpenStore(const StoreOptions& options);

// An empty store in memory. Copies of it are ordinary stores on disk.
std::unique_ptr<Store> OpenMemoryStore();

}  // namespace berth::storage
