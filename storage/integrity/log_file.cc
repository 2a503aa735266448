#include "storage/integrity/log_file.h"

#include <rocksdb/write_batch.h>

#include <bit>
#include <optional>
#include <string>

#include "storage/files/bytes.h"

namespace berth::storage {
namespace {

// A record is cut into fragments at block boundaries. A fragment: checksum (4 bytes), size (2), type (1), payload.
constexpr size_t kLogBlockSize = 32768;
constexpr size_t kFragmentHeaderSize = 7;
enum FragmentType : char { kWhole = 1, kFirst, kMiddle, kLast };

// From the start of a batch's first fragment to its first key: sequence (8 bytes), count (4), type (1), key size (1).
constexpr size_t kFirstKeyOffset = kFragmentHeaderSize + 14;

uint32_t MaskedCrc(std::string_view bytes) { return std::rotr(Crc32c(bytes), 15) + 0xa282ead8; }

// The end of a block is left empty if no header fits there.
size_t SkipPadding(size_t offset) {
  const size_t left_in_block = kLogBlockSize - offset % kLogBlockSize;
  return left_in_block < kFragmentHeaderSize ? offset + left_in_block : offset;
}

// Returns where the record at `offset` ends, and appends it to `record` if that is given.
std::optional<size_t> ReadLogRecord(std::string_view log, size_t offset, std::string* record) {
  for (bool first = true;; first = false) {
    offset = SkipPadding(offset);
    if (offset + kFragmentHeaderSize > log.size()) return std::nullopt;
    const size_t size = Load<uint16_t>(&log[offset + 4]);
    const char type = log[offset + 6];
    const size_t end = offset + kFragmentHeaderSize + size;
    const bool fits = first ? type == kWhole || type == kFirst : type == kMiddle || type == kLast;
    if (!fits || end > log.size() || Load<uint32_t>(&log[offset]) != MaskedCrc(log.substr(offset + 6, size + 1))) {
      return std::nullopt;
    }
    if (record != nullptr) record->append(log.substr(end - size, size));
    if (type == kWhole || type == kLast) return end;
    offset = end;
  }
}

class CommitDecoder final : public rocksdb::WriteBatch::Handler {
 public:
  static std::optional<LoggedCommit> Decode(std::string record) {
    CommitDecoder decoder;
    if (!rocksdb::WriteBatch(std::move(record)).Iterate(&decoder).ok() || !decoder.ledger_) return std::nullopt;
    return LoggedCommit{*decoder.ledger_, std::move(decoder.records_)};
  }

  rocksdb::Status PutCF(uint32_t family, const rocksdb::Slice& key, const rocksdb::Slice& value) override {
    if (family >= kFamilyCount) return rocksdb::Status::Corruption();
    if (family == 0 && key == kLedgerKey) {
      ledger_ = DecodeLedger(value.ToStringView());
    } else {
      records_.Put(static_cast<Family>(family), key.ToStringView(), value.ToStringView());
    }
    return {};
  }
  rocksdb::Status DeleteCF(uint32_t family, const rocksdb::Slice& key) override {
    if (family >= kFamilyCount) return rocksdb::Status::Corruption();
    records_.Delete(static_cast<Family>(family), key.ToStringView());
    return {};
  }
  rocksdb::Status MergeCF(uint32_t, const rocksdb::Slice&, const rocksdb::Slice&) override { return {}; }

 private:
  std::optional<Ledger> ledger_;
  RecordBatch records_;
};

}  // namespace

size_t IntactSize(std::string_view log) {
  size_t size = 0;
  while (const std::optional<size_t> end = ReadLogRecord(log, size, nullptr)) size = *end;
  return size;
}

bool IsUnknownRecord(std::string_view log, size_t offset) {
  offset = SkipPadding(offset);
  if (offset + kFragmentHeaderSize > log.size() || static_cast<uint8_t>(log[offset + 6]) <= kLast) return false;
  const size_t size = Load<uint16_t>(&log[offset + 4]);
  const auto is_sound = [&](size_t more_header) {
    return Load<uint32_t>(&log[offset]) == MaskedCrc(log.substr(offset + 6, 1 + more_header + size));
  };
  return is_sound(0) || is_sound(sizeof(uint32_t));  // Some types have the log's number in their header.
}

std::vector<LoggedCommit> ReadableCommits(std::string_view log, size_t offset) {
  std::vector<LoggedCommit> commits;
  while (offset < log.size()) {
    std::string record;
    if (const std::optional<size_t> end = ReadLogRecord(log, offset, &record)) {
      if (auto commit = CommitDecoder::Decode(std::move(record))) commits.push_back(*std::move(commit));
      offset = *end;
      continue;
    }
    // Every commit begins with the ledger's key, so search for that. The search misses a key that a block boundary cuts
    // from its header or in two, so also try every offset just before the next boundary.
    const size_t key = log.find(kLedgerKey, offset + 1 + kFirstKeyOffset);
    const size_t boundary = (offset / kLogBlockSize + 1) * kLogBlockSize;
    const size_t near_boundary = std::max(offset + 1, boundary - kFirstKeyOffset - kLedgerKey.size());
    offset = std::min(key - kFirstKeyOffset, near_boundary);
  }
  return commits;
}

}  // namespace berth::storage
