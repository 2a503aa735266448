#include "engine/state/history.h"

#include <absl/strings/numbers.h>

#include "engine/state/verifier.h"
#include "schema/base/scalars.h"
#include "schema/base/spelling.h"

namespace berth::state {
namespace {

constexpr uint64_t kSharedRecords = 1024;
constexpr size_t kEntriesInSharedRecord = 32;
constexpr size_t kBytesInSubjectRecord = 16 << 10;
// A subject's routine, and its troubles. The slots of the second follow those of the first.
constexpr std::array<size_t, 2> kRingSizes = {64, 16};

size_t RingOf(std::string_view event) {
  return schema::IsOneOf(event, "failed restarted exited error down fenced") ? 1 : 0;
}

std::string PrefixOf(std::string_view subject) {
  return Cat(kSubjectHistoryPrefix, absl::Hex(schema::StableHash(subject), absl::kZeroPad16), "/");
}

struct StoredRecord {
  // The commit, and the place of its first entry.
  std::pair<uint64_t, uint32_t> order;
  size_t slot = 0;
  std::string bytes;
};

// Oldest first. Damage here must not stop scheduling, and whoever reads the history or checks the store is told of it.
std::vector<StoredRecord> RecordsOf(const HistorySource& stored, std::string_view subject) {
  std::vector<StoredRecord> records;
  const std::string prefix = PrefixOf(subject);
  stored(prefix, [&](std::string_view key, std::string_view value) {
    const fb::History* record = ReadHistoryRecord(value);
    size_t slot = 0;
    if (record != nullptr && Each(record->entries()).size() > 0 &&
        absl::SimpleAtoi(ToAbsl(key.substr(prefix.size())), &slot))
      records.push_back({{record->commit(), record->entries()->Get(0)->place()}, slot, std::string(value)});
    return absl::OkStatus();
  }).IgnoreError();
  std::ranges::sort(records, {}, &StoredRecord::order);
  return records;
}

}  // namespace

void HistoryWriter::Append(Draft& draft, const Entry& entry) {
  flatbuffers::FlatBufferBuilder& builder = draft.builder;
  const auto shared = [&](std::string_view text) {
    return text.empty() ? 0 : builder.CreateSharedString(text.data(), text.size());
  };
  const auto path = PutText(builder, entry.path);
  const auto event = shared(entry.event);
  const auto node = PutText(builder, entry.node);
  const auto detail = entry.detail.empty() ? 0 : PutText(builder, Abridged(entry.detail));
  const auto kind = PutText(builder, entry.kind);
  const auto owner = shared(entry.owner);
  const bool follows = std::exchange(draft.last_place, places_ + 1) == places_;
  ++places_;
  draft.entries.push_back(
      fb::CreateHistoryEntry(builder, path, event, node, detail, kind, owner, follows ? 0 : places_));
}

std::string HistoryWriter::Finish(Draft& draft, std::string_view subject) const {
  flatbuffers::FlatBufferBuilder& builder = draft.builder;
  const auto entries = builder.CreateVector(draft.entries);
  builder.Finish(
      fb::CreateHistory(builder, header_.wall_ms / 1000, entries, header_.commit + 1, PutText(builder, subject)));
  std::string record(BytesOf(builder));
  builder.Clear();
  draft.entries.clear();
  draft.last_place = 0;
  return record;
}

void HistoryWriter::PutShared(std::string_view record) {
  batch_.Put(Family::kHistory, NumberKey(header_.next_history++), record);
  if (header_.next_history - header_.first_history > kSharedRecords)
    batch_.Delete(Family::kHistory, NumberKey(header_.first_history++));
}

void HistoryWriter::Add(const std::string& subject, const Entry& entry) {
  if (subject.empty()) {
    Append(shared_, entry);
    if (shared_.entries.size() == kEntriesInSharedRecord) PutShared(Finish(shared_, {}));
    return;
  }
  const size_t ring = RingOf(entry.event);
  Addition& addition = additions_[{subject, ring}];
  Append(addition.draft, entry);
  if (addition.draft.builder.GetSize() < kBytesInSubjectRecord) return;
  addition.records.push_back(Finish(addition.draft, subject));
  if (addition.records.size() == kRingSizes[ring]) addition.records.pop_front();
}

void HistoryWriter::SubjectAdded(const std::string& subject) {
  // One that replaces another within a commit goes on with its history.
  if (deleted_.erase(subject) == 0) cursors_[subject] = {};
}

HistoryWriter::Cursors& HistoryWriter::CursorsOf(const std::string& subject) {
  const auto [entry, added] = cursors_.try_emplace(subject);
  if (!added) return entry->second;
  for (const StoredRecord& record : RecordsOf(stored_, subject)) {
    const size_t ring = record.slot < kRingSizes[0] ? 0 : 1;
    entry->second[ring] = (record.slot - ring * kRingSizes[0] + 1) % kRingSizes[ring];
  }
  return entry->second;
}

void HistoryWriter::Retire(const std::string& subject) {
  cursors_.erase(subject);
  for (const StoredRecord& record : RecordsOf(stored_, subject)) {
    batch_.Delete(Family::kHistory, Cat(PrefixOf(subject), record.slot));
    PutShared(record.bytes);
  }
}

void HistoryWriter::Seal() {
  for (const std::string& subject : deleted_) Retire(subject);
  for (auto& [where, addition] : additions_) {
    const auto& [subject, ring] = where;
    if (!addition.draft.entries.empty()) addition.records.push_back(Finish(addition.draft, subject));
    for (const std::string& record : addition.records) {
      if (deleted_.contains(subject)) {
        PutShared(record);
        continue;
      }
      uint8_t& cursor = CursorsOf(subject)[ring];
      batch_.Put(Family::kHistory, Cat(PrefixOf(subject), ring * kRingSizes[0] + cursor), record);
      cursor = (cursor + 1) % kRingSizes[ring];
    }
  }
  if (!shared_.entries.empty()) PutShared(Finish(shared_, {}));
  additions_.clear();
  deleted_.clear();
  places_ = 0;
}

}  // namespace berth::state
