#include "storage/memory_store.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <list>
#include <map>
#include <mutex>
#include <utility>
#include <vector>

#include "schema/base/status_macros.h"
#include "storage/checks.h"

namespace berth::storage {
namespace {

// A vector's bytes are always on the heap, and so aligned. Null stands for no record.
using Value = std::shared_ptr<const std::vector<char>>;
using Records = std::map<std::string, Value, std::less<>>;
using Families = std::array<Records, kFamilyCount>;

std::string_view ViewOf(const Value& value) { return {value->data(), value->size()}; }

std::optional<std::string> CopyOf(const Value& value) {
  return value ? std::optional<std::string>(ViewOf(value)) : std::nullopt;
}

Value Find(const Records& records, std::string_view key) {
  const auto found = records.find(key);
  return found == records.end() ? nullptr : found->second;
}

// What a store shares with its snapshots. Only the store changes `latest`, so it reads that without the mutex.
struct SharedRecords {
  std::mutex mutex;
  Families latest;
  // For each snapshot, the values that it must see in place of those committed since it was taken.
  std::list<Families> overwritten;
};

class MemorySnapshot final : public Snapshot {
 public:
  MemorySnapshot(const Store& store, SharedRecords& shared, Copier copier)
      : shared_(shared),
        copier_(copier),
        commit_number_(store.commit_number()),
        format_version_(store.format_version()) {
    const std::lock_guard lock(shared_.mutex);
    overwritten_ = shared_.overwritten.emplace(shared_.overwritten.end());
  }
  ~MemorySnapshot() override {
    const std::lock_guard lock(shared_.mutex);
    shared_.overwritten.erase(overwritten_);
  }

  absl::StatusOr<std::optional<std::string>> Get(Family family, std::string_view key) const override {
    const auto index = static_cast<size_t>(family);
    const std::lock_guard lock(shared_.mutex);
    const Records& old = (*overwritten_)[index];
    return CopyOf(Find(old.contains(key) ? old : shared_.latest[index], key));
  }

  absl::Status Scan(Family family, std::string_view prefix, Visitor visitor) const override {
    for (std::string from(prefix);;) {
      auto record = FirstFrom(static_cast<size_t>(family), from);
      if (!record || !record->first.starts_with(prefix)) return absl::OkStatus();
      if (record->second) BERTH_RETURN_IF_ERROR(visitor(record->first, ViewOf(record->second)));
      from = std::move(record->first) + '\0';
    }
  }

  absl::Status Verify() const override { return absl::OkStatus(); }
  absl::Status CopyTo(const std::string& directory, const RecordBatch& amendments, CopyKind kind,
                      const MayReplace& may_replace) const override {
    return copier_(*this, directory, amendments, kind, may_replace);
  }

  uint64_t commit_number() const override { return commit_number_; }
  uint32_t format_version() const override { return format_version_; }

 private:
  // A scan takes the mutex for one record at a time, so that a slow visitor holds up no commit.
  std::optional<std::pair<std::string, Value>> FirstFrom(size_t family, const std::string& key) const {
    const std::lock_guard lock(shared_.mutex);
    const auto old = (*overwritten_)[family].lower_bound(key);
    const auto latest = shared_.latest[family].lower_bound(key);
    const bool has_latest = latest != shared_.latest[family].end();
    if (old != (*overwritten_)[family].end() && (!has_latest || old->first <= latest->first)) return *old;
    if (has_latest) return *latest;
    return std::nullopt;
  }

  SharedRecords& shared_;
  std::list<Families>::iterator overwritten_;
  const Copier copier_;
  const uint64_t commit_number_;
  const uint32_t format_version_;
};

class MemoryStore final : public Store {
 public:
  explicit MemoryStore(Copier copier) : copier_(copier) {}

  absl::Status Commit(const RecordBatch& batch) override {
    BERTH_RETURN_IF_ERROR(CheckKeys(batch));
    if (batch.empty()) return absl::OkStatus();
    const std::lock_guard lock(shared_.mutex);
    for (size_t i = 0; i < batch.size(); ++i) Apply(batch[i]);
    ++commit_number_;
    bytes_written_ += batch.byte_size();
    return absl::OkStatus();
  }

  absl::Status RaiseFormat(uint32_t version) override {
    BERTH_RETURN_IF_ERROR(CheckFormatIsKnown(version));
    format_version_ = std::max(format_version_, version);
    return absl::OkStatus();
  }

  absl::StatusOr<std::optional<std::string>> Get(Family family, std::string_view key) const override {
    return CopyOf(Find(shared_.latest[static_cast<size_t>(family)], key));
  }

  absl::Status Scan(Family family, std::string_view prefix, Visitor visitor) const override {
    const Records& records = shared_.latest[static_cast<size_t>(family)];
    for (auto it = records.lower_bound(prefix); it != records.end() && it->first.starts_with(prefix); ++it) {
      BERTH_RETURN_IF_ERROR(visitor(it->first, ViewOf(it->second)));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<std::unique_ptr<Snapshot>> TakeSnapshot() const override {
    return std::make_unique<MemorySnapshot>(*this, shared_, copier_);
  }

  uint64_t commit_number() const override { return commit_number_; }
  uint32_t format_version() const override { return format_version_; }
  uint64_t bytes_written() const override { return bytes_written_; }

 private:
  void Apply(const RecordBatch::Record& record) {
    const auto family = static_cast<size_t>(record.family);
    Records& records = shared_.latest[family];
    std::string key(record.key);
    for (Families& old : shared_.overwritten) old[family].try_emplace(key, Find(records, key));
    if (record.value) {
      records.insert_or_assign(std::move(key),
                               std::make_shared<std::vector<char>>(record.value->begin(), record.value->end()));
    } else {
      records.erase(key);
    }
  }

  const Copier copier_;
  mutable SharedRecords shared_;
  uint64_t commit_number_ = 0;
  uint32_t format_version_ = kFirstFormatVersion;
  uint64_t bytes_written_ = 0;
};

}  // namespace

std::unique_ptr<Store> NewMemoryStore(Copier copier) { return std::make_unique<MemoryStore>(copier); }

}  // namespace berth::storage
