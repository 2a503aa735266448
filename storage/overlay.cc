#include "storage/overlay.h"

#include <vector>

#include "schema/base/status_macros.h"
#include "storage/memory_store.h"

namespace berth::storage {
namespace {

// Reads `upper` where it has a record, and `base` elsewhere. An empty record in `upper` is one that was deleted.
template <typename Interface>
class Layered : public Interface {
 public:
  Layered(const Snapshot& base, std::unique_ptr<Interface> upper) : base_(base), upper_(std::move(upper)) {}

  absl::StatusOr<std::optional<std::string>> Get(Family family, std::string_view key) const override {
    BERTH_ASSIGN_OR_RETURN(std::optional<std::string> value, upper_->Get(family, key));
    if (!value) return base_.Get(family, key);
    return value->empty() ? std::nullopt : std::move(value);
  }

  absl::Status Scan(Family family, std::string_view prefix, Reader::Visitor visitor) const override {
    std::vector<std::pair<std::string, std::vector<char>>> own;
    BERTH_RETURN_IF_ERROR(upper_->Scan(family, prefix, [&](std::string_view key, std::string_view value) {
      own.emplace_back(key, std::vector(value.begin(), value.end()));
      return absl::OkStatus();
    }));
    auto next = own.begin();
    const auto visit_next = [&] {
      const auto& [key, value] = *next++;
      return value.empty() ? absl::OkStatus() : visitor(key, {value.data(), value.size()});
    };
    BERTH_RETURN_IF_ERROR(base_.Scan(family, prefix, [&](std::string_view key, std::string_view value) {
      while (next != own.end() && next->first < key) BERTH_RETURN_IF_ERROR(visit_next());
      return next != own.end() && next->first == key ? visit_next() : visitor(key, value);
    }));
    while (next != own.end()) BERTH_RETURN_IF_ERROR(visit_next());
    return absl::OkStatus();
  }

  uint64_t commit_number() const override { return base_.commit_number() + upper_->commit_number(); }
  uint32_t format_version() const override { return std::max(base_.format_version(), upper_->format_version()); }

 protected:
  const Snapshot& base_;
  const std::unique_ptr<Interface> upper_;
};

class OverlaySnapshot final : public Layered<Snapshot> {
 public:
  using Layered::Layered;

  absl::Status Verify() const override { return base_.Verify(); }
  // The copy would give out the same ids as the store beneath.
  absl::Status CopyTo(const std::string& /*directory*/, const RecordBatch& /*amendments*/, CopyKind /*kind*/,
                      const MayReplace& /*may_replace*/) const override {
    return absl::FailedPreconditionError("a dry run cannot be backed up");
  }
};

class Overlay final : public Layered<Store> {
 public:
  Overlay(std::shared_ptr<const Store> owner, std::unique_ptr<Snapshot> base)
      : Layered(*base, NewMemoryStore(nullptr)), owner_(std::move(owner)), snapshot_(std::move(base)) {}

  absl::Status Commit(const RecordBatch& batch) override {
    RecordBatch puts;
    for (size_t i = 0; i < batch.size(); ++i) puts.Put(batch[i].family, batch[i].key, batch[i].value.value_or(""));
    return upper_->Commit(puts);
  }
  absl::Status RaiseFormat(uint32_t version) override { return upper_->RaiseFormat(version); }
  absl::StatusOr<std::unique_ptr<Snapshot>> TakeSnapshot() const override {
    BERTH_ASSIGN_OR_RETURN(std::unique_ptr<Snapshot> upper, upper_->TakeSnapshot());
    return std::make_unique<OverlaySnapshot>(base_, std::move(upper));
  }
  uint64_t bytes_written() const override { return 0; }

 private:
  const std::shared_ptr<const Store> owner_;
  const std::unique_ptr<Snapshot> snapshot_;
};

}  // namespace

std::unique_ptr<Store> NewOverlay(std::shared_ptr<const Store> owner, std::unique_ptr<Snapshot> base) {
  return std::make_unique<Overlay>(std::move(owner), std::move(base));
}

}  // namespace berth::storage
