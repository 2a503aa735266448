#include "storage/rocks/scan.h"

#include <rocksdb/version.h>

#include <map>
#include <memory>
#include <string>

namespace berth::storage {
namespace {

// The first and the last key of each table, with that table's name, as far as they have the prefix.
std::map<std::string, std::string, std::less<>> TableEnds(rocksdb::DB& db, rocksdb::ColumnFamilyHandle* family,
                                                          std::string_view prefix) {
  rocksdb::ColumnFamilyMetaData tables;
  db.GetColumnFamilyMetaData(family, &tables);
  std::map<std::string, std::string, std::less<>> ends;
  for (const rocksdb::LevelMetaData& level : tables.levels) {
    for (const rocksdb::SstFileMetaData& table : level.files) {
      if (table.smallestkey.starts_with(prefix)) ends.emplace(table.smallestkey, table.relative_filename);
      if (table.largestkey.starts_with(prefix)) ends.emplace(table.largestkey, table.relative_filename);
    }
  }
  return ends;
}

}  // namespace

rocksdb::Status ScanFamily(rocksdb::DB& db, rocksdb::ColumnFamilyHandle* family, const rocksdb::Snapshot* snapshot,
                           std::string_view prefix,
                           absl::FunctionRef<bool(std::string_view key, std::string_view value)> visit) {
  rocksdb::ReadOptions options;
  options.snapshot = snapshot;
  options.fill_cache = false;
#if ROCKSDB_MAJOR < 9
  // Before release 8.7, the code that looks for range deletions drops the error when the first block of a level's next
  // table is bad, and the scan skips the rest of that level (RocksDB's pull request 11782). A store has no range
  // deletions, so that code is left out.
  options.ignore_range_deletions = true;
#endif

  // The iterator's own status is not the only witness. Each table's first and last key must come up in the scan, or be
  // found deleted by a point lookup, which takes another path through RocksDB.
  auto unseen = TableEnds(db, family, prefix);
  const auto check_skipped = [&](const std::string& key, const std::string& table) {
    rocksdb::PinnableSlice value;
    const rocksdb::Status status = db.Get(options, family, key, &value);
    if (status.ok()) return rocksdb::Status::Corruption("a scan skipped a part of " + table);
    return status.IsNotFound() ? rocksdb::Status::OK() : status;
  };

  const std::unique_ptr<rocksdb::Iterator> records(db.NewIterator(options, family));
  for (records->Seek(prefix);; records->Next()) {
    // At a bad block the iterator just ends.
    const bool more = records->Valid() && records->key().starts_with(prefix);
    if (!more && !records->status().ok()) return records->status();
    const std::string_view key = more ? records->key().ToStringView() : std::string_view();
    for (auto end = unseen.begin(); end != unseen.end() && (!more || end->first <= key); end = unseen.erase(end)) {
      if (more && end->first == key) continue;
      if (rocksdb::Status status = check_skipped(end->first, end->second); !status.ok()) return status;
    }
    if (!more || !visit(key, records->value().ToStringView())) return rocksdb::Status::OK();
  }
}

}  // namespace berth::storage
