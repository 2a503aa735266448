#include "storage/files/layout.h"

#include <absl/strings/numbers.h>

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
  return Cat(FormatText(format.version), format.is_backup ? "backup\n" : "");
}

bool IsStoreFile(std::string_view name) {
  return IsLog(name) || IsTable(name) || IsNumbered(name, ".dbtmp") || IsTableList(name) || IsOptions(name) ||
         name == "CURRENT" || name == "IDENTITY" || name == "LOCK" || name == kMarkFile || name == kCreatingFile;
}

absl::Status CheckRoomForStore(const Directory& directory, const FileNames& names) {
  if (HoldsStore(names)) return absl::AlreadyExistsError(Cat(directory.path(), " already holds a store"));
  for (const std::string& name : names) {
    if (name == "lost+found" || (names.contains(kCreatingFile) && IsStoreFile(name))) continue;
    return absl::InvalidArgumentError(Cat("cannot create a store in ", directory.path(),
                                          ": it holds other files, such as ", name, "; name a new or empty directory"));
  }
  return absl::OkStatus();
}

// The marker stays, since it is what permits this.
absl::Status RemoveUnfinishedFiles(const Directory& directory) {
  BERTH_ASSIGN_OR_RETURN(const FileNames names, directory.List());
  for (const std::string& name : names) {
    if (IsStoreFile(name) && name != kCreatingFile) BERTH_RETURN_IF_ERROR(directory.Remove(name));
  }
  return absl::OkStatus();
}

}  // namespace

bool HoldsStore(const FileNames& names) {
  return names.contains(kFormatFile) || (names.contains(kMarkFile) && !names.contains(kCreatingFile));
}

absl::Status NoStore(const Directory& directory) {
  return absl::NotFoundError(Cat("there is no store in ", directory.path()));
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
  return Format{.version = version, .is_backup = text.size() > FormatText(version).size()};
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
