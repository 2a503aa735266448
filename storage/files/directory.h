// A store's directory, on the real file system or on a test's.
#pragma once

#include <absl/status/statusor.h>
#include <rocksdb/file_system.h>

#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "storage/files/errors.h"

namespace berth::storage {

using FileNames = std::set<std::string, std::less<>>;

class Directory {
 public:
  // Held until it is destroyed.
  using Lock = std::shared_ptr<void>;

  // A null `file_system` is the real one.
  Directory(std::string path, std::shared_ptr<rocksdb::FileSystem> file_system);

  const std::string& path() const { return path_; }
  const std::shared_ptr<rocksdb::FileSystem>& file_system() const { return file_system_; }
  std::string PathOf(std::string_view name) const;
  absl::Status Check(const rocksdb::Status& status) const { return Translate(path_, status); }

  // A directory that does not exist is empty.
  absl::StatusOr<FileNames> List() const;
  absl::StatusOr<std::string> Read(std::string_view name) const;
  // Zero if the file is missing.
  uint64_t SizeOf(std::string_view name) const;

  // Creates it and its parents, so that they outlast a power cut.
  absl::Status Make() const;
  absl::Status Write(std::string_view name, std::string_view contents, bool sync) const;
  absl::Status Rename(std::string_view from, std::string_view to) const;
  absl::Status Remove(std::string_view name) const;
  absl::Status Sync() const;

  // Null if someone else has it, in this process or another. Changes no file.
  absl::StatusOr<Lock> TryLock() const;

 private:
  bool IsReal() const { return file_system_ == rocksdb::FileSystem::Default(); }

  std::string path_;
  std::shared_ptr<rocksdb::FileSystem> file_system_;
};

}  // namespace berth::storage
