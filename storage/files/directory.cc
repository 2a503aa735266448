#include "storage/files/directory.h"

#include <algorithm>
#include <filesystem>
#include <vector>

#include "schema/base/status_macros.h"
#include "schema/base/text.h"

namespace berth::storage {
namespace {

constexpr size_t kSectorSize = 512;

}  // namespace

Directory::Directory(std::string path, Platform platform)
    : path_(std::move(path)), platform_(std::move(platform)), file_system_(platform_.file_system) {
  while (path_.size() > 1 && path_.back() == '/') path_.pop_back();
}

absl::StatusOr<Directory> Directory::Open(std::string path, Platform platform) {
  if (path.empty()) return absl::InvalidArgumentError("the store's directory has no name");
  Directory directory(std::move(path), std::move(platform));
  const rocksdb::IOStatus status = directory.file_system_
                                       ? directory.file_system_->FileExists(directory.path_, {}, nullptr)
                                       : RealDirectory::Open(directory.path_, directory.real_);
  if (status.IsNotFound() || status.IsPathNotFound()) return NoStore(directory.path_);
  if (status.IsInvalidArgument()) {
    return absl::InvalidArgumentError(Cat(directory.path_, " is not a directory that this user can read"));
  }
  BERTH_RETURN_IF_ERROR(directory.Check(status));
  if (directory.real_) directory.file_system_ = directory.real_;
  return directory;
}

absl::StatusOr<Directory> Directory::Make(std::string path, Platform platform) {
  if (absl::Status found = Open(path, platform).status(); !found.ok() && !absl::IsNotFound(found)) return found;
  const Directory wanted(std::move(path), platform);
  const std::string above = std::filesystem::path(wanted.path_).parent_path();
  const Directory parent(above.empty() ? "." : above, platform);
  const rocksdb::IOStatus status = platform.file_system
                                       ? platform.file_system->CreateDirIfMissing(wanted.path_, {}, nullptr)
                                       : RealDirectory::Make(wanted.path_);
  if (status.IsPathNotFound()) {
    return absl::InvalidArgumentError(Cat("cannot create a store in ", wanted.path_, ": the directory ", parent.path_,
                                          " does not exist; create it, or mount its disk"));
  }
  BERTH_RETURN_IF_ERROR(wanted.Check(status));
  if (platform.file_system) BERTH_RETURN_IF_ERROR(parent.Sync());
  return Open(wanted.path_, std::move(platform));
}

std::string Directory::PathOf(std::string_view name) const { return Cat(path_, "/", name); }

absl::StatusOr<FileNames> Directory::List() const {
  std::vector<std::string> names;
  BERTH_RETURN_IF_ERROR(Check(file_system_->GetChildren(path_, {}, &names, nullptr)));
  return FileNames(names.begin(), names.end());
}

absl::Status Directory::CheckRead(std::string_view name, const rocksdb::Status& status) const {
  return status.IsPathNotFound() ? Damaged(path_, Cat(name, " is missing")) : Check(status);
}

absl::StatusOr<std::string> Directory::Read(std::string_view name) const {
  uint64_t size = 0;
  BERTH_RETURN_IF_ERROR(CheckRead(name, file_system_->GetFileSize(PathOf(name), {}, &size, nullptr)));
  // A live writer may put a longer file in its place at any moment, so read until the end shows.
  for (size += kSectorSize;; size *= 2) {
    BERTH_ASSIGN_OR_RETURN(std::string contents, ReadStart(name, size));
    if (contents.size() < size) return contents;
  }
}

absl::StatusOr<std::string> Directory::ReadStart(std::string_view name, size_t size) const {
  std::unique_ptr<rocksdb::FSRandomAccessFile> file;
  BERTH_RETURN_IF_ERROR(CheckRead(name, file_system_->NewRandomAccessFile(PathOf(name), {}, &file, nullptr)));
  std::string contents(size, '\0');
  rocksdb::Slice read;
  BERTH_RETURN_IF_ERROR(Check(file->Read(0, size, {}, &read, contents.data(), nullptr)));
  contents.resize(read.size());
  return contents;
}

absl::StatusOr<std::string> Directory::ReadAroundBadSectors(std::string_view name) const {
  if (absl::StatusOr<std::string> whole = Read(name); whole.ok()) return whole;
  uint64_t size = 0;
  std::unique_ptr<rocksdb::FSRandomAccessFile> file;
  BERTH_RETURN_IF_ERROR(CheckRead(name, file_system_->GetFileSize(PathOf(name), {}, &size, nullptr)));
  BERTH_RETURN_IF_ERROR(CheckRead(name, file_system_->NewRandomAccessFile(PathOf(name), {}, &file, nullptr)));
  std::string contents(size, '\0');
  for (size_t offset = 0; offset < size; offset += kSectorSize) {
    const size_t length = std::min<size_t>(kSectorSize, size - offset);
    rocksdb::Slice read;
    if (!file->Read(offset, length, {}, &read, &contents[offset], nullptr).ok())
      std::fill_n(&contents[offset], length, 0);
  }
  return contents;
}

uint64_t Directory::SizeOf(std::string_view name) const {
  uint64_t size = 0;
  return file_system_->GetFileSize(PathOf(name), {}, &size, nullptr).ok() ? size : 0;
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

void Directory::MakePrivate(const FileNames& names) const {
  if (!real_) return;
  real_->MakePrivate(".");
  for (const std::string& name : names) real_->MakePrivate(name);
}

absl::StatusOr<Directory::Lock> Directory::TryLock() const {
  rocksdb::FileLock* lock = nullptr;
  const rocksdb::IOStatus status = file_system_->LockFile(path_, {}, &lock, nullptr);
  if (status.IsBusy()) return Lock();
  BERTH_RETURN_IF_ERROR(Check(status));
  return Lock(lock, [owner = file_system_](rocksdb::FileLock* held) { owner->UnlockFile(held, {}, nullptr); });
}

}  // namespace berth::storage
