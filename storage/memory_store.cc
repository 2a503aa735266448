#include <array>
#include <cstddef>
#include <map>
#include <vector>

#include "schema/base/status_macros.h"
#include "storage/copy.h"
#include "storage/ledger.h"
#include "storage/store.h"

namespace berth::storage {
namespace {

class MemoryStore final : public Store {
 public:
  absl::Status Commit(const RecordBatch& batch) override {
    BERTH_RETURN_IF_ERROR(CheckKeys(batch));
    if (batch.empty()) return absl::OkStatus();
    for (size_t i = 0; i < batch.size(); ++i) {
      const auto [family, key, value] = batch[i];
      Records& records = families_[static_cast<size_t>(family)];
      if (value) {
        records[std::string(key)].assign(value->begin(), value->end());
      } else if (const auto found = records.find(key); found != records.end()) {
        records.erase(found);
      }
    }
    ++commit_number_;
    bytes_written_ += batch.byte_size();
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<std::string>> Get(Family family, std::string_view key) const override {
    const Records& records = families_[static_cast<size_t>(family)];
    const auto found = records.find(key);
    if (found == records.end()) return std::nullopt;
    return std::string(found->second.begin(), found->second.end());
  }

  absl::Status Scan(Family family, std::string_view prefix, Visitor visitor) const override {
    const Records& records = families_[static_cast<size_t>(family)];
    for (auto it = records.lower_bound(prefix); it != records.end() && it->first.starts_with(prefix); ++it) {
      BERTH_RETURN_IF_ERROR(visitor(it->first, {it->second.data(), it->second.size()}));
    }
    return absl::OkStatus();
  }

  absl::Status Verify() const override { return absl::OkStatus(); }
  absl::Status CopyTo(const std::string& directory, const RecordBatch& amendments) const override {
    return CopyStore(*this, amendments, Directory(directory, nullptr));
  }

  uint64_t commit_number() const override { return commit_number_; }
  uint64_t bytes_written() const override { return bytes_written_; }

 private:
  // A vector's bytes are always on the heap, and so aligned.
  using Records = std::map<std::string, std::vector<char>, std::less<>>;

  std::array<Records, kFamilyCount> families_;
  uint64_t commit_number_ = 0;
  uint64_t bytes_written_ = 0;
};

}  // namespace

std::unique_ptr<Store> Store::InMemory() { return std::make_unique<MemoryStore>(); }

}  // namespace berth::storage
