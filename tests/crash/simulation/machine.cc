#include "tests/crash/simulation/machine.h"

#include "engine/runtime/runtime.h"
#include "schema/base/assertions.h"
#include "schema/base/status_macros.h"
#include "storage/rocks/open.h"

namespace berth::test {

struct Machine::Memory {
  std::unique_ptr<storage::Store> kept = storage::OpenMemoryStore();
  int commits_to_fault = 0;
  bool keeps_failed_commit = false;
  bool struck = false;
  // A scheduler saves its clocks as it closes, which one that crashes cannot.
  bool crashing = false;
};

class Machine::MemoryStore final : public storage::Store {
 public:
  explicit MemoryStore(Memory& memory) : memory_(memory) {}

  absl::Status Commit(const RecordBatch& batch) override {
    if (memory_.crashing) return absl::InternalError("the power is off");
    if (memory_.commits_to_fault == 0 || --memory_.commits_to_fault > 0) return memory_.kept->Commit(batch);
    // Later calls go through, so that only the scheduler itself can keep them from the store.
    memory_.struck = true;
    if (memory_.keeps_failed_commit) BERTH_RETURN_IF_ERROR(memory_.kept->Commit(batch));
    return absl::InternalError("the disk failed");
  }
  absl::StatusOr<std::optional<std::string>> Get(Family family, std::string_view key) const override {
    return memory_.kept->Get(family, key);
  }
  absl::Status Scan(Family family, std::string_view prefix, Visitor visitor) const override {
    return memory_.kept->Scan(family, prefix, visitor);
  }
  absl::Status RaiseFormat(uint32_t version) override { return memory_.kept->RaiseFormat(version); }
  absl::StatusOr<std::unique_ptr<storage::Snapshot>> TakeSnapshot() const override {
    return memory_.kept->TakeSnapshot();
  }
  uint32_t format_version() const override { return memory_.kept->format_version(); }
  uint64_t commit_number() const override { return memory_.kept->commit_number(); }
  uint64_t bytes_written() const override { return memory_.kept->bytes_written(); }

 private:
  Memory& memory_;
};

Machine::Machine(Options options, Medium medium, uint64_t seed) : options_(std::move(options)), random_(seed) {
  options_.directory = "/store";
  if (medium == Medium::kMemory) {
    memory_ = std::make_unique<Memory>();
  } else {
    disk_ = std::make_unique<FaultyDisk>(seed);
  }
}

Machine::~Machine() = default;

absl::Status Machine::Open(bool as_visitor) {
  std::unique_ptr<storage::Store> store;
  if (memory_) {
    store = std::make_unique<MemoryStore>(*memory_);
  } else {
    // Once it has been opened, a store that is not there has been lost.
    const storage::Mode mode = store_ == nullptr ? storage::Mode::kCreateIfMissing : storage::Mode::kMustExist;
    BERTH_ASSIGN_OR_RETURN(
        store, storage::OpenStore({options_.directory, mode, "host", disk_->file_system(), FaultyDisk::clock()}));
  }
  EnableCostlyAssertions();
  const storage::Store* opened = store.get();
  Options options = options_;
  if (as_visitor) {
    options.host = "visitor";
    options.if_foreign = IfForeign::kVisit;
  }
  BERTH_ASSIGN_OR_RETURN(scheduler_, Runtime::Recover(std::move(options), std::move(store)));
  store_ = opened;
  return absl::OkStatus();
}

void Machine::ArmAnyFault() {
  // Mostly the first; the later ones cut a call that should not have made two commits, or a writer's opening.
  const int count = random_.Percent(60) ? 1 : random_.Between(2, memory_ ? 2 : 12);
  if (memory_) {
    memory_->commits_to_fault = count;
    memory_->keeps_failed_commit = random_.Percent(50);
    return;
  }
  using enum FaultyDisk::Fault;
  const FaultyDisk::Fault fault = random_.OneOf({kPowerCut, kPowerCut, kIoError, kNoSpace});
  random_.Percent(50) ? disk_->FailAtSync(count, fault) : disk_->FailAtWrite(count, fault);
}

void Machine::ArmPowerCutAtSync(int count) { disk_->FailAtSync(count); }

bool Machine::struck() const { return memory_ ? memory_->struck : disk_->failed(); }

void Machine::Crash() {
  if (disk_) disk_->FailNow();
  if (memory_) memory_->crashing = true;
  scheduler_.reset();
  if (memory_) {
    memory_->crashing = false;
    memory_->struck = false;
    memory_->commits_to_fault = 0;
  } else if (random_.Percent(75)) {
    disk_->Reboot();
  } else {
    disk_->Recover();
  }
}

void Machine::CopyStoreFrom(const std::string& directory) {
  Crash();
  const auto source = Must(storage::OpenStore({directory, storage::Mode::kReadOnly}));
  RecordBatch batch;
  for (size_t index = 0; index < kFamilyCount; ++index) {
    const auto family = static_cast<Family>(index);
    Must(source->Scan(family, "", [&](std::string_view key, std::string_view value) {
      batch.Put(family, key, value);
      return absl::OkStatus();
    }));
  }
  *memory_ = Memory();
  Must(memory_->kept->Commit(batch));
}

std::map<std::string, std::string> Machine::Records() const {
  std::map<std::string, std::string> records;
  for (size_t index = 0; index < kFamilyCount; ++index) {
    const auto family = static_cast<Family>(index);
    if (family == Family::kHistory) continue;
    Must(store_->Scan(family, "", [&](std::string_view key, std::string_view value) {
      if (family != Family::kDefault || key != kHeaderKey) records[Cat(NameOf(family), " ", key)] = value;
      return absl::OkStatus();
    }));
  }
  return records;
}

}  // namespace berth::test
