// Schedulers on stores of a test's own.
#pragma once

#include <memory>

#include "berth/scheduler.h"

namespace rocksdb {
class FileSystem;
}

namespace berth::storage {
class Store;
}

namespace berth::test {

// A store that outlives its schedulers. Reopening one is a crash at the engine's level: only what was committed is
// left.
std::shared_ptr<storage::Store> NewMemoryStore();
absl::StatusOr<std::unique_ptr<Scheduler>> OpenOn(std::shared_ptr<storage::Store> store, Options options);
// Creates the store if it is missing.
absl::StatusOr<std::unique_ptr<Scheduler>> OpenOn(std::shared_ptr<rocksdb::FileSystem> disk, Options options);

}  // namespace berth::test
