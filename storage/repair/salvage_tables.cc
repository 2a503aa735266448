#include "storage/repair/salvage_tables.h"

#include <rocksdb/db.h>
#include <rocksdb/sst_file_reader.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <set>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "storage/files/bytes.h"
#include "storage/files/layout.h"
#include "storage/integrity/ledger.h"
#include "storage/repair/salvage_blocks.h"
#include "storage/rocks/tuning.h"

namespace berth::storage {
namespace {

// By name.
using Tables = std::map<std::string, std::unique_ptr<rocksdb::SstFileReader>>;
// A record's value, or nothing if there is no such record.
using RecordState = std::optional<std::string>;

// A copy in memory of everything but the logs, which RocksDB is free to repair.
class TableCopy {
 public:
  TableCopy(std::unique_ptr<rocksdb::Env> env, Directory directory)
      : env_(std::move(env)), directory_(std::move(directory)) {
    options_.env = env_.get();
    options_.track_and_verify_wals_in_manifest = false;
    // A repair puts every table on one level, whatever their sequence numbers.
    for (auto& family : descriptors_) family.options.force_consistency_checks = false;
  }
  ~TableCopy() { Close(); }

  rocksdb::Status Open() {
    Close();
    std::vector<std::string> names;
    rocksdb::Status status = rocksdb::DB::ListColumnFamilies(options_, directory_.path(), &names);
    if (!status.ok()) return status;
    auto present = descriptors_;
    std::erase_if(present, [&](const auto& family) { return std::ranges::count(names, family.name) == 0; });
    return OpenRocksDb(options_, directory_.path(), present, /*read_only=*/true, handles_, db_);
  }

  // Makes a new MANIFEST from the tables that can be opened.
  rocksdb::Status Rebuild() {
    Close();
    const rocksdb::Status status =
        rocksdb::RepairDB(directory_.path(), options_, descriptors_, descriptors_[0].options);
    return status.ok() ? Open() : status;
  }

  // The tables that the MANIFEST lists, oldest first.
  std::vector<std::string> ListedTables() const {
    std::vector<rocksdb::LiveFileMetaData> tables;
    if (db_) db_->GetLiveFilesMetaData(&tables);
    std::ranges::sort(tables, {}, [](const auto& table) { return std::pair(-table.level, table.largest_seqno); });
    std::vector<std::string> names;
    names.reserve(tables.size());
    for (const auto& table : tables) names.push_back(table.relative_filename);
    return names;
  }

  // Null if its index or its footer is bad.
  std::unique_ptr<rocksdb::SstFileReader> OpenTable(const std::string& name) const {
    auto table = std::make_unique<rocksdb::SstFileReader>(rocksdb::Options(options_, descriptors_[0].options));
    return table->Open(directory_.PathOf(name)).ok() ? std::move(table) : nullptr;
  }

  // What the listed tables say of a key, taken together. Nothing if a bad block is in the way.
  std::optional<RecordState> Get(std::string_view family, const std::string& key) const {
    const auto handle = std::ranges::find(handles_, family, &rocksdb::ColumnFamilyHandle::GetName);
    std::string value;
    const rocksdb::Status status =
        handle == handles_.end() ? rocksdb::Status::NotFound() : db_->Get({}, *handle, key, &value);
    if (status.ok()) return RecordState(std::move(value));
    return status.IsNotFound() ? std::optional<RecordState>(std::in_place) : std::nullopt;
  }

  // Whether there would be no such record without the tables that have these numbers.
  bool IsAbsentWithout(const std::set<uint64_t>& tables, std::string_view family, const std::string& key) const {
    rocksdb::ReadOptions options;
    options.table_filter = [&](const rocksdb::TableProperties& table) {
      return !tables.contains(table.orig_file_number);
    };
    const auto handle = std::ranges::find(handles_, family, &rocksdb::ColumnFamilyHandle::GetName);
    const std::unique_ptr<rocksdb::Iterator> records(db_->NewIterator(options, *handle));
    records->Seek(key);
    return records->status().ok() && (!records->Valid() || records->key() != key);
  }

 private:
  void Close() {
    for (rocksdb::ColumnFamilyHandle* handle : handles_) db_->DestroyColumnFamilyHandle(handle);
    handles_.clear();
    db_.reset();
  }

  std::unique_ptr<rocksdb::Env> env_;
  Directory directory_;
  rocksdb::DBOptions options_ = DatabaseOptions();
  std::vector<rocksdb::ColumnFamilyDescriptor> descriptors_ = FamilyDescriptors();
  std::unique_ptr<rocksdb::DB> db_;
  std::vector<rocksdb::ColumnFamilyHandle*> handles_;
};

// Adds the records of one table, over those of older ones. Each table is read alone, because an iterator over all of
// them would lose the others' records in the range of a bad block too. Returns whether it had a bad block.
bool AddTable(const std::string& name, rocksdb::SstFileReader& table, Remains::Families& families,
              std::vector<std::string>& losses) {
  const size_t family = table.GetTableProperties()->column_family_id;
  if (family >= kFamilyCount) return false;
  const std::vector<std::string> gaps = ReadSoundBlocks(table, [&](std::string_view key, std::string_view value) {
    std::string& kept = families[family][std::string(key)];
    kept = key == kTallyKey ? BytesOf(DecodeTally(kept) + DecodeTally(value)) : std::string(value);
  });
  for (const std::string& gap : gaps)
    losses.push_back(Cat(kFamilyNames[family], ": lost a block of ", name, ", with ", gap));
  return !gaps.empty();
}

// A table that is read alone does not show what it deletes, so RocksDB is asked about each key. Where a bad block keeps
// it from answering, the newest value that could be read stays, unless the sound tables delete it.
void ApplyDeletions(const TableCopy& copy, const std::vector<rocksdb::SstFileReader*>& damaged,
                    Remains::Families& families) {
  std::set<uint64_t> numbers;
  for (const rocksdb::SstFileReader* table : damaged) numbers.insert(table->GetTableProperties()->orig_file_number);
  for (size_t family = 0; family < kFamilyCount; ++family) {
    const auto is_deleted_elsewhere = [&](const std::string& key) {
      const auto holds_it = [&](rocksdb::SstFileReader* table) {
        return table->GetTableProperties()->column_family_id == family && HoldsKey(*table, key);
      };
      return std::ranges::none_of(damaged, holds_it) && copy.IsAbsentWithout(numbers, kFamilyNames[family], key);
    };
    for (auto record = families[family].begin(); record != families[family].end();) {
      std::optional<RecordState> state = copy.Get(kFamilyNames[family], record->first);
      const bool deleted = state ? !*state : is_deleted_elsewhere(record->first);
      if (state && *state) record->second = **std::move(state);
      record = deleted ? families[family].erase(record) : std::next(record);
    }
  }
}

std::vector<std::string> UnlistedTables(const TableCopy& copy, const FileNames& names) {
  const std::vector<std::string> listed = copy.ListedTables();
  std::vector<std::string> unlisted;
  for (const std::string& name : names) {
    if (IsTable(name) && std::ranges::count(listed, name) == 0) unlisted.push_back(name);
  }
  return unlisted;
}

}  // namespace

absl::Status SalvageTables(const Directory& directory, const FileNames& names, Remains& remains) {
  std::unique_ptr<rocksdb::Env> env(rocksdb::NewMemEnv(rocksdb::Env::Default()));
  BERTH_ASSIGN_OR_RETURN(const Directory in_memory, Directory::Make("/store", {.file_system = env->GetFileSystem()}));
  TableCopy copy(std::move(env), in_memory);
  Tables tables;
  for (const std::string& name : names) {
    if (!IsTable(name) && !IsTableList(name) && name != "CURRENT") continue;
    // One that cannot be read is reported below, as missing.
    const absl::StatusOr<std::string> contents = directory.ReadAroundBadSectors(name);
    if (!contents.ok()) continue;
    BERTH_RETURN_IF_ERROR(in_memory.Write(name, *contents, /*sync=*/true));
    // Opened now, because a rebuild moves away every table that has a bad block.
    if (auto table = IsTable(name) ? copy.OpenTable(name) : nullptr) tables[name] = std::move(table);
  }

  const rocksdb::Status opened = copy.Open();
  if (!opened.ok()) remains.losses.push_back(Cat("the list of tables had to be rebuilt (", opened.ToString(), ")"));
  // A MANIFEST that was cut short opens, without its newest tables.
  if (!UnlistedTables(copy, names).empty()) BERTH_RETURN_IF_ERROR(directory.Check(copy.Rebuild()));

  std::vector<rocksdb::SstFileReader*> damaged;
  for (const std::string& name : copy.ListedTables()) {
    if (!tables.contains(name)) {
      remains.losses.push_back(Cat(name, " cannot be read"));
    } else if (AddTable(name, *tables[name], remains.families, remains.losses)) {
      damaged.push_back(tables[name].get());
    }
  }
  ApplyDeletions(copy, damaged, remains.families);

  // Nothing says how old the tables are that a rebuild left out, so they supply only the keys that no other has.
  Remains::Families of_unknown_age;
  for (const std::string& name : UnlistedTables(copy, names)) {
    const bool has_bad_block = tables.contains(name) && AddTable(name, *tables[name], of_unknown_age, remains.losses);
    if (!has_bad_block) remains.losses.push_back(Cat(name, " cannot be read"));
  }
  for (size_t family = 0; family < kFamilyCount; ++family) remains.families[family].merge(of_unknown_age[family]);
  return absl::OkStatus();
}

}  // namespace berth::storage
