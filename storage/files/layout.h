// Which files make a store, and how a directory becomes one. See docs/format.md.
#pragma once

#include <absl/functional/function_ref.h>

#include <string_view>

#include "storage/files/directory.h"
#include "storage/store.h"

namespace berth::storage {

inline constexpr std::string_view kFormatFile = "berth.format";
inline constexpr std::string_view kMarkFile = "berth.mark";
inline constexpr std::string_view kHolderFile = "berth.holder";
inline constexpr std::string_view kCreatingFile = "berth.creating";
inline constexpr std::string_view kNextFormatFile = "berth.format.next";

inline bool IsNumbered(std::string_view name, std::string_view extension) {
  return name.ends_with(extension) && name.find_first_not_of("0123456789") == name.size() - extension.size();
}
inline bool IsLog(std::string_view name) { return IsNumbered(name, ".log"); }
inline bool IsTable(std::string_view name) { return IsNumbered(name, ".sst"); }
// RocksDB's list of its tables, which it calls the MANIFEST. It has nothing to do with Kubernetes manifests.
inline bool IsTableList(std::string_view name) { return name.starts_with("MANIFEST-"); }
inline bool IsOptions(std::string_view name) { return name.starts_with("OPTIONS-"); }

// Whether these are the files of a store, healthy or not, whose creation was finished.
bool HoldsStore(const FileNames& names);
absl::Status NoStore(const Directory& directory);

// What berth.format says.
struct Format {
  uint32_t version = kFirstFormatVersion;
  bool is_backup = false;
};

// Unimplemented if the format is too new; DataLoss if the file is damaged.
absl::StatusOr<Format> ReadFormat(const Directory& directory);
// A power cut leaves the old file or the new one.
absl::Status ReplaceFormat(const Directory& directory, Format format);

// Unavailable, naming the holder, if there is one.
absl::StatusOr<Directory::Lock> LockStore(const Directory& directory);

// Makes a store in a locked directory that is empty, or holds only what an unfinished creation left. `fill` writes and
// syncs its files; one rename then turns them into a store.
absl::Status CreateStore(const Directory& directory, Format format, absl::FunctionRef<absl::Status()> fill);

}  // namespace berth::storage
