#include "storage/files/directory.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <filesystem>
#include <system_error>
#include <vector>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"

namespace berth::storage {

Directory::Directory(std::string path, std::shared_ptr<rocksdb::FileSystem> file_system)
    : path_(std::move(path)), file_system_(file_system ? std::move(file_system) : rocksdb::FileSystem::Default()) {
  while (path_.size() > 1 && path_.back() == '/') path_.pop_back();
}

std::string Directory::PathOf(std::string_view name) const { return Cat(path_, "/", name); }

absl::StatusOr<FileNames> Directory::List() const {
  std::vector<std::string> names;
  const rocksdb::IOStatus status = file_system_->GetChildren(path_, {}, &names, nullptr);
  if (status.IsNotFound()) {
    // RocksDB says the same of a directory that may not be read, and of a plain file.
    if (file_system_->FileExists(path_, {}, nullptr).IsNotFound()) return FileNames();
    return absl::InvalidArgumentError(Cat(path_, " is not a directory that this user can read"));
  }
  BERTH_RETURN_IF_ERROR(Check(status));
  return FileNames(names.begin(), names.end());
}

absl::StatusOr<std::string> Directory::Read(std::string_view name) const {
  std::string contents;
  contents.reserve(SizeOf(name));
  const rocksdb::IOStatus status = rocksdb::ReadFileToString(file_system_.get(), PathOf(name), &contents);
  if (status.IsPathNotFound()) return Damaged(path_, Cat(name, " is missing"));
  BERTH_RETURN_IF_ERROR(Check(status));
  return contents;
}

uint64_t Directory::SizeOf(std::string_view name) const {
  uint64_t size = 0;
  return file_system_->GetFileSize(PathOf(name), {}, &size, nullptr).ok() ? size : 0;
}

absl::Status Directory::Make() const {
  const std::string above = std::filesystem::path(path_).parent_path();
  const Directory parent(above.empty() ? "." : above, file_system_);
  if (parent.path_ != path_ && file_system_->FileExists(path_, {}, nullptr).IsNotFound()) {
    BERTH_RETURN_IF_ERROR(parent.Make());
    BERTH_RETURN_IF_ERROR(Check(file_system_->CreateDirIfMissing(path_, {}, nullptr)));
  }
  // Also if it was there: an earlier attempt may have been killed just after making it. But a parent that is not ours,
  // such as a read-only root above a mount point, cannot be synced.
  if (IsReal() && access(parent.path_.c_str(), R_OK | W_OK) != 0) return absl::OkStatus();
  return parent.Sync();
}

absl::Status Directory::Write(std::string_view name, std::string_view contents, bool sync) const {
  std::unique_ptr<rocksdb::FSWritableFile> file;
  BERTH_RETURN_IF_ERROR(Check(file_system_->NewWritableFile(PathOf(name), {}, &file, nullptr)));
  BERTH_RETURN_IF_ERROR(Check(file->Append(contents, {}, nullptr)));
  if (sync) BERTH_RETURN_IF_ERROR(Check(file->Sync({}, nullptr)));
  return Check(file->Close({}, nullptr));
}

absl::Status Directory::Rename(std::string_view from, std::string_view to) const {
  return Check(file_system_->RenameFile(PathOf(from), PathOf(to), {}, nullptr));
}

absl::Status Directory::Remove(std::string_view name) const {
  return Check(file_system_->DeleteFile(PathOf(name), {}, nullptr));
}

absl::Status Directory::Sync() const {
  std::unique_ptr<rocksdb::FSDirectory> directory;
  BERTH_RETURN_IF_ERROR(Check(file_system_->NewDirectory(path_, {}, &directory, nullptr)));
  BERTH_RETURN_IF_ERROR(Check(directory->Fsync({}, nullptr)));
  return Check(directory->Close({}, nullptr));
}

absl::StatusOr<Directory::Lock> Directory::TryLock() const {
  if (!IsReal()) {
    rocksdb::FileLock* lock = nullptr;
    if (!file_system_->LockFile(path_, {}, &lock, nullptr).ok()) return Lock();
    return Lock(lock, [owner = file_system_](rocksdb::FileLock* held) { owner->UnlockFile(held, {}, nullptr); });
  }
  // RocksDB's own lock lets one process in twice, through two spellings of a path. This one is on the directory
  // itself, so there is no lock file for anyone to tidy away.
  const int descriptor = open(path_.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) == 0) {
    return Lock(new int(descriptor), [](const int* held) {
      flock(*held, LOCK_UN);  // A child that has not yet called exec shares the descriptor.
      close(*held);
      delete held;
    });
  }
  const int error = errno;
  if (descriptor >= 0) close(descriptor);
  if (error == EWOULDBLOCK) return Lock();
  return Check(rocksdb::Status::IOError("cannot lock it", std::generic_category().message(error)));
}

}  // namespace berth::storage
