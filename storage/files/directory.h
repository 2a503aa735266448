// A store's directory, on the real file system or on a test's. It stays the same directory if it is moved.
#pragma once

#include <absl/status/statusor.h>
#include <rocksdb/file_system.h>

#include <memory>
#include <set>
#include <string>
#include <string_view>

#include "storage/files/errors.h"
#include "storage/files/real_directory.h"

namespace berth::storage {

using FileNames = std::set<std::string, std::less<>>;

// What a test puts in place of the machine's own. Null is the real one.
struct Platform {
  std::shared_ptr<rocksdb::FileSystem> file_system;
  std::shared_ptr<rocksdb::SystemClock> clock;
};

class Directory {
 public:
  // Held until it is destroyed.
  using Lock = std::shared_ptr<void>;

  // NotFound if it is missing.
  static absl::StatusOr<Directory> Open(std::string path, Platform platform);
  // Creates it if it is missing, so that it outlasts a power cut. It does not create a missing parent, because that
  // would make a disk which failed to mount look like a first boot.
  static absl::StatusOr<Directory> Make(std::string path, Platform platform);

  const std::string& path() const { return path_; }
  const Platform& platform() const { return platform_; }
  const std::shared_ptr<rocksdb::FileSystem>& file_system() const { return file_system_; }
  std::string PathOf(std::string_view name) const;
  absl::Status Check(const rocksdb::Status& status) const { return Translate(path_, status); }

  absl::StatusOr<FileNames> List() const;
  absl::StatusOr<std::string> Read(std::string_view name) const;
  // At most the first `size` bytes.
  absl::StatusOr<std::string> ReadStart(std::string_view name, size_t size) const;
  // Gives zeros in place of each sector that the disk cannot read.
  absl::StatusOr<std::string> ReadAroundBadSectors(std::string_view name) const;
  // Zero if that cannot be told.
  uint64_t SizeOf(std::string_view name) const;

  absl::Status Write(std::string_view name, std::string_view contents, bool sync) const;
  absl::Status Rename(std::string_view from, std::string_view to) const;
  absl::Status Remove(std::string_view name) const;
  absl::Status Sync() const;
  // Closes the directory and these files to other users.
  void MakePrivate(const FileNames& names) const;

  // Null if someone else has it, in this process or another. Changes no file.
  absl::StatusOr<Lock> TryLock() const;

 private:
  Directory(std::string path, Platform platform);
  absl::Status CheckRead(std::string_view name, const rocksdb::Status& status) const;

  std::string path_;
  Platform platform_;
  // Null on a test's file system.
  std::shared_ptr<RealDirectory> real_;
  std::shared_ptr<rocksdb::FileSystem> file_system_;
};

}  // namespace berth::storage
