#include "storage/repair/salvage_blocks.h"

#include <absl/strings/escaping.h>

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>

#include "schema/base/text.h"

namespace berth::storage {
namespace {

constexpr size_t kMaxKeySize = std::numeric_limits<uint16_t>::max();

// Always a new one, since an iterator that has failed repeats its error at the next seek, wherever that goes.
std::unique_ptr<rocksdb::Iterator> IteratorAt(rocksdb::SstFileReader& table, const std::string& key) {
  std::unique_ptr<rocksdb::Iterator> records(table.NewIterator({}));
  records->Seek(key);
  return records;
}

// The lowest key past the bad block that a seek to `first` runs into. RocksDB does not say where a block ends, but a
// seek to any key in it fails with the same error, which names the block. So its last key can be found by bisection,
// one byte at a time. Nothing if every seek fails in that way.
std::optional<std::string> FirstKeyPast(rocksdb::SstFileReader& table, const std::string& first,
                                        const std::string& error) {
  const auto is_past = [&](const std::string& key) {
    return key > first && IteratorAt(table, key)->status().ToString() != error;
  };
  for (std::string last; last.size() <= kMaxKeySize;) {
    last.push_back('\0');
    if (is_past(last)) return last;
    for (int bit = 0x80; bit != 0; bit >>= 1) {
      last.back() = static_cast<char>(last.back() | bit);
      if (is_past(last)) last.back() = static_cast<char>(last.back() & ~bit);
    }
    // Keys are text, so no block ends with a run of the highest byte.
    if (last.ends_with(std::string(16, '\xff'))) break;
  }
  return std::nullopt;
}

std::string QuotedKey(std::string_view key) { return Cat("\"", absl::CHexEscape(ToAbsl(key)), "\""); }

}  // namespace

std::vector<std::string> ReadSoundBlocks(rocksdb::SstFileReader& table,
                                         absl::FunctionRef<void(std::string_view key, std::string_view value)> visit) {
  std::vector<std::string> gaps;
  std::string last_read;
  for (std::optional<std::string> from = ""; from;) {
    auto records = IteratorAt(table, *from);
    for (; records->Valid(); records->Next()) {
      last_read = records->key().ToStringView();
      visit(last_read, records->value().ToStringView());
      from = last_read + '\0';
    }
    if (records->status().ok()) break;
    const std::string error = records->status().ToString();
    from = FirstKeyPast(table, *from, error);
    if (from) records = IteratorAt(table, *from);
    const std::string start = last_read.empty() ? "the start" : "after " + QuotedKey(last_read);
    std::string end = "the end";
    if (from && !records->status().ok()) end = "the next bad block";
    if (from && records->Valid()) end = "before " + QuotedKey(records->key().ToStringView());
    gaps.push_back(Cat("its records from ", start, " to ", end, " (", error, ")"));
  }
  return gaps;
}

bool HoldsKey(rocksdb::SstFileReader& table, const std::string& key) {
  const auto records = IteratorAt(table, key);
  return records->Valid() && records->key() == key;
}

}  // namespace berth::storage
