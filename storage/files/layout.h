// Which files make a store, and how a directory becomes one. See docs/format.md.
#pragma once

#include <absl/functional/function_ref.h>

#include <string>
#include <string_view>
#include <vector>

#include "storage/files/directory.h"
#include "storage/store.h"

namespace berth::storage {

inline constexpr std::string_view kFormatFile = "berth.format";
inline constexpr std::string_view kMarkFile = "berth.mark";
inline constexpr std::string_view kHolderFile = "berth.holder";
inline constexpr std::string_view kCreatingFile = "berth.creating";
inline constexpr std::string_view kNextFormatFile = "berth.format.next";

// By the name alone.
bool IsLog(std::string_view name);
bool IsTable(std::string_view name);
// RocksDB's list of its tables, which it calls the MANIFEST. It has nothing to do with Kubernetes manifests.
bool IsTableList(std::string_view name);
bool IsOptions(std::string_view name);

// Leaves out other people's files, even those that are named like the store's, such as 20261229.log.
std::vector<std::string> WithoutForeignFiles(const Directory& directory, std::vector<std::string> names);
absl::StatusOr<FileNames> ListStoreFiles(const Directory& directory);
// Whether the file is there and begins as text, which none of RocksDB's logs and tables does.
bool IsForeignText(const Directory& directory, std::string_view name);

// Whether these are the files of a store, healthy or not, whose creation was finished.
bool HoldsStore(const FileNames& names);

// What berth.format says.
struct Format {
  uint32_t version = kFirstFormatVersion;
  CopyKind kind = CopyKind::kStore;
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
