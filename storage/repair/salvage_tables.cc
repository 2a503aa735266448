#include "storage/repair/salvage_tables.h"

#include <absl/strings/escaping.h>
#include <rocksdb/db.h>

#include <algorithm>
#include <memory>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "storage/files/layout.h"
#include "storage/rocks/tuning.h"

namespace berth::storage {
namespace {

// A copy in memory of everything but the logs, which RocksDB is free to repair.
class TableCopy {
 public:
  explicit TableCopy(const std::string& path)
      : env_(rocksdb::NewMemEnv(rocksdb::Env::Default())), directory_(path, env_->GetFileSystem()) {
    options_.env = env_.get();
    options_.track_and_verify_wals_in_manifest = false;
    // A repair puts every table on one level, whatever their sequence numbers.
    for (auto& family : descriptors_) family.options.force_consistency_checks = false;
  }
  ~TableCopy() { Close(); }

  const Directory& directory() const { return directory_; }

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

  std::vector<std::string> UnusedTables(const FileNames& names) const {
    std::vector<rocksdb::LiveFileMetaData> used;
    if (db_) db_->GetLiveFilesMetaData(&used);
    std::vector<std::string> unused;
    for (const std::string& name : names) {
      const auto same = [&](const auto& table) { return table.relative_filename == name; };
      if (IsTable(name) && std::ranges::none_of(used, same)) unused.push_back(name);
    }
    return unused;
  }

  // Null if no table holds the family.
  std::unique_ptr<rocksdb::Iterator> NewIterator(std::string_view family) const {
    const auto handle = std::ranges::find(handles_, family, &rocksdb::ColumnFamilyHandle::GetName);
    return std::unique_ptr<rocksdb::Iterator>(handle == handles_.end() ? nullptr : db_->NewIterator({}, *handle));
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

// Nothing says where a bad block ends, so this tries ever more distant keys: "ab" leads to "ab\1" .. "ab\xff", "ac" ..
bool SeekPastDamage(rocksdb::Iterator& records, const std::string& last_read) {
  for (std::string key = last_read + '\0'; !key.empty(); key.pop_back()) {
    while (key.back() != '\xff') {
      ++key.back();
      records.Seek(key);
      if (records.status().ok()) return true;
    }
  }
  return false;
}

std::string QuotedKey(const std::string& key) { return Cat("\"", absl::CHexEscape(key), "\""); }

void SalvageFamily(rocksdb::Iterator& iterator, size_t family, Remains& remains) {
  auto& records = remains.families[family];
  const auto keep = [&] { return records.emplace(iterator.key().ToString(), iterator.value().ToString()).second; };
  for (iterator.SeekToFirst();;) {
    for (; iterator.Valid(); iterator.Next()) keep();
    if (iterator.status().ok()) return;
    const std::string cause = iterator.status().ToString();
    const std::string last_read = records.empty() ? "" : records.rbegin()->first;

    // The seek may overshoot, so walk back from there to the damage.
    const bool more = SeekPastDamage(iterator, last_read) && iterator.Valid();
    const std::string resume = more ? iterator.key().ToString() : "";
    if (more) {
      keep();
      iterator.Prev();
    } else {
      iterator.SeekToLast();
    }
    while (iterator.Valid() && keep()) iterator.Prev();

    const auto next = records.upper_bound(last_read);
    remains.losses.push_back(Cat(kFamilyNames[family], ": lost the records from ",
                                 last_read.empty() ? "the start" : "after " + QuotedKey(last_read), " to ",
                                 next == records.end() ? "the end" : "before " + QuotedKey(next->first), " (", cause,
                                 ")"));
    if (!more) return;
    iterator.Seek(resume);
  }
}

}  // namespace

absl::Status SalvageTables(const Directory& directory, const FileNames& names, Remains& remains) {
  TableCopy copy("/store");
  for (const std::string& name : names) {
    if (!IsTable(name) && !IsTableList(name) && name != "CURRENT") continue;
    // One that cannot be read is reported below, as missing.
    const absl::StatusOr<std::string> contents = directory.Read(name);
    if (contents.ok()) BERTH_RETURN_IF_ERROR(copy.directory().Write(name, *contents, /*sync=*/true));
  }

  const rocksdb::Status opened = copy.Open();
  if (!opened.ok()) remains.losses.push_back(Cat("the list of tables had to be rebuilt (", opened.ToString(), ")"));
  // A MANIFEST that was cut short opens, without its newest tables.
  if (!copy.UnusedTables(names).empty()) {
    BERTH_RETURN_IF_ERROR(directory.Check(copy.Rebuild()));
    for (const std::string& name : copy.UnusedTables(names)) remains.losses.push_back(Cat(name, " cannot be read"));
  }
  for (size_t family = 0; family < kFamilyCount; ++family) {
    if (const auto iterator = copy.NewIterator(kFamilyNames[family])) SalvageFamily(*iterator, family, remains);
  }
  return absl::OkStatus();
}

}  // namespace berth::storage
