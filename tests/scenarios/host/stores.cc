#include "tests/scenarios/host/stores.h"

#include "engine/runtime/runtime.h"
#include "schema/base/assertions.h"
#include "schema/base/status_macros.h"
#include "storage/rocks/open.h"

namespace berth::test {
namespace {

class SharedStore : public storage::Store {
 public:
  explicit SharedStore(std::shared_ptr<Store> store) : store_(std::move(store)) {}

  absl::Status Commit(const RecordBatch& batch) override { return store_->Commit(batch); }
  absl::StatusOr<std::optional<std::string>> Get(Family family, std::string_view key) const override {
    return store_->Get(family, key);
  }
  absl::Status Scan(Family family, std::string_view prefix, Visitor visitor) const override {
    return store_->Scan(family, prefix, visitor);
  }
  absl::Status RaiseFormat(uint32_t version) override { return store_->RaiseFormat(version); }
  absl::StatusOr<std::unique_ptr<storage::Snapshot>> TakeSnapshot() const override { return store_->TakeSnapshot(); }
  uint32_t format_version() const override { return store_->format_version(); }
  uint64_t commit_number() const override { return store_->commit_number(); }
  uint64_t bytes_written() const override { return store_->bytes_written(); }

 private:
  std::shared_ptr<Store> store_;
};

}  // namespace

std::shared_ptr<storage::Store> NewMemoryStore() { return storage::OpenMemoryStore(); }

absl::StatusOr<std::unique_ptr<Scheduler>> OpenOn(std::shared_ptr<storage::Store> store, Options options) {
  EnableCostlyAssertions();
  return Runtime::Recover(std::move(options), std::make_unique<SharedStore>(std::move(store)));
}

absl::StatusOr<std::unique_ptr<Scheduler>> OpenOn(std::shared_ptr<rocksdb::FileSystem> disk, Options options) {
  BERTH_ASSIGN_OR_RETURN(std::shared_ptr<storage::Store> store,
                         storage::OpenStore({"/store", storage::Mode::kCreateIfMissing, "test", std::move(disk)}));
  return OpenOn(std::move(store), std::move(options));
}

}  // namespace berth::test
