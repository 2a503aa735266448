#include "storage/files/layout.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <optional>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"
#include "storage/files/bytes.h"

namespace berth::storage {
namespace {

constexpr std::string_view kFormatPrefix = "berth store format ";

// The checksum keeps a flipped digit from passing for a newer format.
std::string FormatText(uint32_t version) {
  const std::string line = Cat(kFormatPrefix, version, "\n");
  return Cat(line, absl::Hex(Crc32c(line), absl::kZeroPad8), "\n");
}

// Builds that do not know of backups ignore what follows the checksum.
std::string FormatFileText(Format format) {
  if (format.kind == CopyKind::kStore) return FormatText(format.version);
  return Cat(FormatText(format.version), format.kind == CopyKind::kBackup ? "backup\n" : "backup without Secrets\n");
}

// The number in a file's name, if it is written as RocksDB writes it.
std::optional<uint64_t> FileNumber(std::string_view name, std::string_view prefix, std::string_view suffix) {
  uint64_t number = 0;
  if (!name.starts_with(prefix) || !name.ends_with(suffix) ||
      !absl::SimpleAtoi(ToAbsl(name.substr(prefix.size(), name.size() - prefix.size() - suffix.size())), &number) ||
      name != Cat(prefix, absl::Dec(number, absl::kZeroPad6), suffix)) {
    return std::nullopt;
  }
  return number;
}

bool HasStoreFileName(std::string_view name) {
  return IsLog(name) || IsTable(name) || FileNumber(name, "", ".dbtmp") || IsTableList(name) || IsOptions(name) ||
         name == "CURRENT" || name == "IDENTITY" || name == "LOCK" || name == kMarkFile || name == kCreatingFile;
}

// RocksDB numbers all its files in one series, and begins a new MANIFEST long before it has made this many.
constexpr uint64_t kMaxFilesPerTableList = 100000;

// Whether it is numbered beyond any file that the store can have made, and does not begin with a log's record either.
bool IsForeignLog(const Directory& directory, std::string_view name, uint64_t newest_table_list) {
  if (FileNumber(name, "", ".log").value_or(0) <= newest_table_list + kMaxFilesPerTableList) return false;
  const absl::StatusOr<std::string> header = directory.ReadStart(name, 7);
  return header.ok() && (header->size() < 7 || (header->back() != 1 && header->back() != 2));
}

absl::Status CheckRoomForStore(const Directory& directory, const FileNames& names) {
  if (HoldsStore(names)) return absl::AlreadyExistsError(Cat(directory.path(), " already holds a store"));
  for (const std::string& name : names) {
    if (name == "lost+found" || (names.contains(kCreatingFile) && HasStoreFileName(name))) continue;
    return absl::InvalidArgumentError(Cat("cannot create a store in ", directory.path(),
                                          ": it holds other files, such as ", name, "; name a new or empty directory"));
  }
  return absl::OkStatus();
}

// berth.creating stays: it is what tells a later attempt that such files are its own to remove.
absl::Status RemoveUnfinishedFiles(const Directory& directory) {
  BERTH_ASSIGN_OR_RETURN(const FileNames names, directory.List());
  for (const std::string& name : names) {
    if (HasStoreFileName(name) && name != kCreatingFile) BERTH_RETURN_IF_ERROR(directory.Remove(name));
  }
  return absl::OkStatus();
}

}  // namespace

bool IsLog(std::string_view name) { return FileNumber(name, "", ".log").has_value(); }
bool IsTable(std::string_view name) { return FileNumber(name, "", ".sst").has_value(); }
bool IsTableList(std::string_view name) { return FileNumber(name, "MANIFEST-", "").has_value(); }
bool IsOptions(std::string_view name) {
  return FileNumber(name, "OPTIONS-", "") || FileNumber(name, "OPTIONS-", ".dbtmp");
}

bool IsForeignText(const Directory& directory, std::string_view name) {
  const absl::StatusOr<std::string> start = directory.ReadStart(name, 64);
  const auto is_text = [](unsigned char byte) {
    return byte >= ' ' || (byte >= '\t' && byte <= '\r') || byte == '\x1b';
  };
  return start.ok() && !start->empty() && std::ranges::all_of(*start, is_text);
}

std::vector<std::string> WithoutForeignFiles(const Directory& directory, std::vector<std::string> names) {
  uint64_t newest_table_list = 0;
  for (const std::string& name : names) {
    newest_table_list = std::max(newest_table_list, FileNumber(name, "MANIFEST-", "").value_or(0));
  }
  std::erase_if(names, [&](const std::string& name) {
    if (!IsLog(name) && !IsTable(name)) return !HasStoreFileName(name) && name != kFormatFile && name != kHolderFile;
    return IsForeignText(directory, name) || IsForeignLog(directory, name, newest_table_list);
  });
  return names;
}

absl::StatusOr<FileNames> ListStoreFiles(const Directory& directory) {
  BERTH_ASSIGN_OR_RETURN(const FileNames all, directory.List());
  const std::vector<std::string> own = WithoutForeignFiles(directory, {all.begin(), all.end()});
  return FileNames(own.begin(), own.end());
}

bool HoldsStore(const FileNames& names) {
  return names.contains(kFormatFile) || (names.contains(kMarkFile) && !names.contains(kCreatingFile));
}

absl::StatusOr<Format> ReadFormat(const Directory& directory) {
  BERTH_ASSIGN_OR_RETURN(const std::string text, directory.Read(kFormatFile));
  const std::string line = text.substr(0, text.find('\n'));
  uint32_t version = 0;
  if (!line.starts_with(kFormatPrefix) || !absl::SimpleAtoi(line.substr(kFormatPrefix.size()), &version) ||
      version == 0 || !text.starts_with(FormatText(version))) {
    return Damaged(directory.path(), Cat(kFormatFile, " fails its checksum"));
  }
  if (version > kFormatVersion) {
    return absl::UnimplementedError(Cat("the store in ", directory.path(), " is too new: it has format ", version,
                                        " and this berth reads up to format ", kFormatVersion,
                                        "; use a newer berth, or `berth restore` a backup made by this one"));
  }
  for (const CopyKind kind : {CopyKind::kStore, CopyKind::kBackupWithoutSecrets}) {
    if (text == FormatFileText({version, kind})) return Format{version, kind};
  }
  return Format{version, CopyKind::kBackup};
}

absl::Status ReplaceFormat(const Directory& directory, Format format) {
  BERTH_RETURN_IF_ERROR(directory.Write(kNextFormatFile, FormatFileText(format), /*sync=*/true));
  BERTH_RETURN_IF_ERROR(directory.Rename(kNextFormatFile, kFormatFile));
  return directory.Sync();
}

absl::StatusOr<Directory::Lock> LockStore(const Directory& directory) {
  BERTH_ASSIGN_OR_RETURN(Directory::Lock lock, directory.TryLock());
  if (lock) return lock;
  const std::string holder = directory.Read(kHolderFile).value_or("");
  return absl::UnavailableError(Cat("the store in ", directory.path(), " is locked by ",
                                    holder.empty() ? "another writer" : holder, "; stop it first, or only read"));
}

absl::Status CreateStore(const Directory& directory, Format format, absl::FunctionRef<absl::Status()> fill) {
  BERTH_ASSIGN_OR_RETURN(const FileNames names, directory.List());
  BERTH_RETURN_IF_ERROR(CheckRoomForStore(directory, names));
  directory.MakePrivate({});
  BERTH_RETURN_IF_ERROR(RemoveUnfinishedFiles(directory));
  BERTH_RETURN_IF_ERROR(directory.Write(kCreatingFile, FormatFileText(format), /*sync=*/true));
  BERTH_RETURN_IF_ERROR(directory.Sync());
  if (absl::Status status = fill(); !status.ok()) {
    RemoveUnfinishedFiles(directory).IgnoreError();  // Gives back the space of half a backup.
    return status;
  }
  BERTH_RETURN_IF_ERROR(directory.Sync());
  BERTH_RETURN_IF_ERROR(directory.Rename(kCreatingFile, kFormatFile));
  return directory.Sync();
}

}  // namespace berth::storage
