#include "engine/state/feed.h"

#include <algorithm>

#include "engine/api/batch_contents.h"
#include "engine/state/verifier.h"
#include "schema/base/status_macros.h"

namespace berth::state {
namespace {

constexpr uint64_t kFeedRecords = 2048;
constexpr size_t kFeedRecordBytes = 1024;
constexpr size_t kChangeHeadBytes = 4;

std::string FeedKey(uint64_t number) { return Cat("feed/", number % kFeedRecords); }

void AppendChange(Change::Type type, std::string_view last_key, std::string_view key, std::string& bytes) {
  const size_t shared = std::min<size_t>(std::ranges::mismatch(last_key, key).in2 - key.begin(), UINT8_MAX);
  const size_t rest = key.size() - shared;
  for (const size_t byte : {static_cast<size_t>(type), shared, rest, rest >> 8}) bytes += static_cast<char>(byte);
  bytes += key.substr(shared);
}

// False if the record is malformed.
bool DecodeChanges(const fb::History& record, std::vector<Change>& changes) {
  std::span<const uint8_t> bytes(Each(record.changes()).data(), Each(record.changes()).size());
  std::string key;
  while (bytes.size() >= kChangeHeadBytes) {
    const size_t rest = bytes[2] | size_t{bytes[3]} << 8;
    if (bytes[0] > static_cast<uint8_t>(Change::Type::kDeleted) || bytes[1] > key.size() ||
        rest > bytes.size() - kChangeHeadBytes) {
      return false;
    }
    key.resize(bytes[1]);
    key.append(reinterpret_cast<const char*>(bytes.data()) + kChangeHeadBytes, rest);
    changes.push_back({record.commit(), RefOfManifestKey(key), static_cast<Change::Type>(bytes[0])});
    bytes = bytes.subspan(kChangeHeadBytes + rest);
  }
  return bytes.empty();
}

absl::Status TooOld(uint64_t since, std::string_view why) {
  return absl::OutOfRangeError(Cat("commit ", since, " is too old: list again. ", why));
}

}  // namespace

FeedWriter::Changed& FeedWriter::Obtain(std::string_view key) {
  if (!changed_.empty() && KeyOf(changed_.back()) == key) return changed_.back();
  for (size_t hash = std::hash<std::string_view>()(key);; ++hash) {
    const auto [entry, added] = index_.try_emplace(hash, changed_.size());
    if (added) break;
    if (KeyOf(changed_[entry->second]) == key) return changed_[entry->second];
  }
  changed_.push_back({keys_.size(), key.size()});
  keys_ += key;
  return changed_.back();
}

void FeedWriter::Note(std::string_view manifest_key, Change::Type type) {
  Changed& changed = Obtain(manifest_key);
  if (type == Change::Type::kModified) return;
  changed.first = changed.first.value_or(type);
  changed.last = type;
}

void FeedWriter::Clear() {
  // One large commit must not cost its memory for ever.
  constexpr size_t kKeptObjects = 4096;
  if (changed_.size() > kKeptObjects) {
    FeedWriter released;
    std::swap(*this, released);
  }
  keys_.clear();
  changed_.clear();
  index_.clear();
}

void FeedWriter::Seal(Header& header, RecordBatch& batch) {
  using enum Change::Type;
  flatbuffers::FlatBufferBuilder builder;
  std::string bytes;
  std::string_view last_key;
  const auto end_record = [&] {
    if (bytes.empty()) return;
    const auto changes = builder.CreateVector(reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
    builder.Finish(fb::CreateHistory(builder, 0, 0, header.commit, 0, changes));
    batch.Put(Family::kHistory, FeedKey(header.next_feed++), BytesOf(builder));
    builder.Clear();
    bytes.clear();
    last_key = {};
  };
  const auto add = [&](Change::Type type, std::string_view key) {
    AppendChange(type, std::exchange(last_key, key), key, bytes);
    if (bytes.size() >= kFeedRecordBytes) end_record();
  };

  for (const Changed& changed : changed_) {
    if (!changed.first) add(kModified, KeyOf(changed));
    if (changed.first == kDeleted) add(kDeleted, KeyOf(changed));
    if (changed.last == kAdded) add(kAdded, KeyOf(changed));
  }
  end_record();
}

absl::StatusOr<ChangeList> ReadChanges(const Header& header, HistoryGetter get, std::optional<uint64_t> since) {
  const uint64_t after = since.value_or(header.feed_since);
  if (after < header.feed_since || after > header.commit)
    return TooOld(after, "It is from before a restore or an upgrade, or is not of this store");
  ChangeList list{header.commit};
  const uint64_t oldest = header.next_feed - std::min(header.next_feed, kFeedRecords);
  bool whole = after == header.commit;
  for (uint64_t number = header.next_feed; number > oldest && !whole;) {
    const std::string key = FeedKey(--number);
    BERTH_ASSIGN_OR_RETURN(const std::optional<std::string> value, get(key));
    const fb::History* record = value ? ReadHistoryRecord(*value) : nullptr;
    whole = record != nullptr && record->commit() <= after;
    const size_t first = list.changes.size();
    if (!whole && (record == nullptr || !DecodeChanges(*record, list.changes)))
      return absl::DataLossError(Cat("history record ", key, " is missing or malformed; use `berth repair`"));
    std::reverse(list.changes.begin() + static_cast<std::ptrdiff_t>(first), list.changes.end());
  }
  if (!whole && oldest > 0) {
    if (since) return TooOld(after, "The change feed no longer goes back so far");
    // The start of the oldest commit may have been overwritten.
    const uint64_t partial = list.changes.empty() ? 0 : list.changes.back().commit;
    std::erase_if(list.changes, [&](const Change& change) { return change.commit == partial; });
  }
  std::ranges::reverse(list.changes);
  return list;
}

}  // namespace berth::state
