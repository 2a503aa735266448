#include "storage/files/real_directory.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <system_error>
#include <utility>
#include <vector>

#include "schema/base/text.h"

namespace berth::storage {
namespace {

using rocksdb::IOStatus;
using Debug = rocksdb::IODebugContext*;
using FileOptions = const rocksdb::FileOptions&;
using IoOptions = const rocksdb::IOOptions&;
using Path = const std::string&;
using FileStatus = struct stat;

constexpr mode_t kPrivateFile = 0600;
constexpr mode_t kPrivateDirectory = 0700;

// The error of the system call that has just failed.
IOStatus SystemError(const char* action, std::string_view name) {
  const int error = errno;
  const std::string message = Cat("cannot ", action, " ", name, ": ", std::generic_category().message(error));
  if (error == ENOSPC || error == EDQUOT || error == EFBIG) return IOStatus::NoSpace(message);
  return error == ENOENT ? IOStatus::PathNotFound(message) : IOStatus::IOError(message);
}

IOStatus ResultOf(int result, const char* action, std::string_view name) {
  return result < 0 ? SystemError(action, name) : IOStatus::OK();
}

IOStatus Gone(std::string_view name) {
  return IOStatus::IOError(Cat(name, " was deleted or replaced while the store was open"));
}

class Descriptor {
 public:
  Descriptor(int directory, const char* name, int flags)
      : number_(openat(directory, name, flags | O_CLOEXEC, kPrivateFile)) {}
  Descriptor(Descriptor&& other) noexcept : number_(other.Release()) {}
  ~Descriptor() {
    if (is_open()) close(number_);
  }

  bool is_open() const { return number_ >= 0; }
  int number() const { return number_; }
  int Release() { return std::exchange(number_, -1); }

 private:
  int number_;
};
using SharedDescriptor = std::shared_ptr<const Descriptor>;

// Serves as each kind of RocksDB file. It buffers nothing: RocksDB does that.
class RealFile final : public rocksdb::FSSequentialFile,
                       public rocksdb::FSRandomAccessFile,
                       public rocksdb::FSWritableFile,
                       public rocksdb::FSRandomRWFile {
 public:
  RealFile(SharedDescriptor directory, std::string name, Descriptor file)
      : directory_(std::move(directory)), name_(std::move(name)), file_(std::move(file)) {}

  IOStatus Read(uint64_t offset, size_t size, IoOptions, rocksdb::Slice* result, char* scratch, Debug) const override {
    *result = {scratch, 0};
    size_t done = 0;
    while (done < size) {
      const ssize_t count = pread(file_.number(), scratch + done, size - done, static_cast<off_t>(offset + done));
      if (count == 0) break;
      if (count < 0 && errno != EINTR) return SystemError("read", name_);
      if (count > 0) done += count;
    }
    *result = {scratch, done};
    return IOStatus::OK();
  }
  IOStatus Read(size_t size, IoOptions options, rocksdb::Slice* result, char* scratch, Debug debug) override {
    IOStatus status = Read(position_, size, options, result, scratch, debug);
    position_ += result->size();
    return status;
  }
  IOStatus Skip(uint64_t size) override {
    position_ += size;
    return IOStatus::OK();
  }
  // The kernel reads ahead by itself. Without this answer RocksDB would do it too, into buffers of its own.
  IOStatus Prefetch(uint64_t, size_t, IoOptions, Debug) override { return IOStatus::OK(); }

  using FSWritableFile::Append;
  IOStatus Append(const rocksdb::Slice& bytes, IoOptions, Debug) override {
    return WriteAt(std::exchange(position_, position_ + bytes.size()), bytes);
  }
  IOStatus Write(uint64_t offset, const rocksdb::Slice& bytes, IoOptions, Debug) override {
    const IOStatus status = WriteAt(offset, bytes);
    return status.ok() ? CheckStillThere() : status;
  }
  IOStatus Sync(IoOptions, Debug) override {
    return fdatasync(file_.number()) < 0 ? SystemError("sync", name_) : CheckStillThere();
  }
  IOStatus Close(IoOptions, Debug) override {
    return file_.is_open() ? ResultOf(close(file_.Release()), "close", name_) : IOStatus::OK();
  }
  IOStatus Flush(IoOptions, Debug) override { return IOStatus::OK(); }
  uint64_t GetFileSize(IoOptions, Debug) override { return position_; }
  bool IsSyncThreadSafe() const override { return true; }

 private:
  IOStatus WriteAt(uint64_t offset, const rocksdb::Slice& bytes) {
    for (size_t done = 0; done < bytes.size();) {
      const ssize_t count =
          pwrite(file_.number(), bytes.data() + done, bytes.size() - done, static_cast<off_t>(offset + done));
      if (count < 0 && errno != EINTR) return SystemError("write", name_);
      if (count > 0) done += count;
    }
    return IOStatus::OK();
  }

  // A deleted file takes writes and syncs without complaint, but nobody will ever read them.
  IOStatus CheckStillThere() const {
    FileStatus opened{};
    FileStatus named{};
    if (fstat(file_.number(), &opened) < 0 || fstatat(directory_->number(), name_.c_str(), &named, 0) < 0) {
      return errno == ENOENT ? Gone(name_) : SystemError("examine", name_);
    }
    return opened.st_ino == named.st_ino ? IOStatus::OK() : Gone(name_);
  }

  const SharedDescriptor directory_;
  const std::string name_;
  Descriptor file_;
  uint64_t position_ = 0;
};

class DirectorySyncer final : public rocksdb::FSDirectory {
 public:
  explicit DirectorySyncer(SharedDescriptor directory) : directory_(std::move(directory)) {}

  IOStatus Fsync(IoOptions, Debug) override { return ResultOf(fsync(directory_->number()), "sync", "the directory"); }
  IOStatus Close(IoOptions, Debug) override { return IOStatus::OK(); }

 private:
  const SharedDescriptor directory_;
};

class OpenDirectory final : public RealDirectory {
 public:
  template <typename Kind>
  using Out = std::unique_ptr<Kind>*;

  OpenDirectory(std::string path, Descriptor directory)
      : path_(std::move(path)), directory_(std::make_shared<Descriptor>(std::move(directory))) {}

  const char* Name() const override { return "RealDirectory"; }

  void MakePrivate(Path name) override {
    FileStatus status{};
    if (fstatat(number(), name.c_str(), &status, AT_SYMLINK_NOFOLLOW) < 0 || S_ISLNK(status.st_mode)) return;
    constexpr mode_t kOthers = S_IRWXG | S_IRWXO;
    if ((status.st_mode & kOthers) != 0) fchmodat(number(), name.c_str(), status.st_mode & ~(kOthers | S_IFMT), 0);
  }

  IOStatus NewSequentialFile(Path path, FileOptions, Out<rocksdb::FSSequentialFile> file, Debug) override {
    return OpenFile(path, O_RDONLY, file);
  }
  IOStatus NewRandomAccessFile(Path path, FileOptions, Out<rocksdb::FSRandomAccessFile> file, Debug) override {
    return OpenFile(path, O_RDONLY, file);
  }
  IOStatus NewRandomRWFile(Path path, FileOptions, Out<rocksdb::FSRandomRWFile> file, Debug) override {
    return OpenFile(path, O_RDWR | O_NOFOLLOW, file);
  }
  IOStatus NewWritableFile(Path path, FileOptions, Out<rocksdb::FSWritableFile> file, Debug) override {
    return OpenFile(path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, file);
  }
  IOStatus NewDirectory(Path, IoOptions, Out<rocksdb::FSDirectory> directory, Debug) override {
    *directory = std::make_unique<DirectorySyncer>(directory_);
    return IOStatus::OK();
  }

  IOStatus GetChildren(Path path, IoOptions, std::vector<std::string>* names, Debug) override {
    names->clear();
    if (!IsItself(path)) return IOStatus::NotFound();
    Descriptor listing(number(), ".", O_RDONLY | O_DIRECTORY);
    const auto finish = [](DIR* stream) { closedir(stream); };
    const std::unique_ptr<DIR, decltype(finish)> stream(listing.is_open() ? fdopendir(listing.number()) : nullptr);
    if (!stream) return SystemError("list", "the directory");
    listing.Release();
    while (true) {
      errno = 0;
      const dirent* entry = readdir(stream.get());
      if (entry == nullptr) return errno == 0 ? IOStatus::OK() : SystemError("list", "the directory");
      // By name, because some file systems do not say what type an entry has.
      const std::string_view name = entry->d_name;
      if (name != "." && name != "..") names->emplace_back(name);
    }
  }

  IOStatus FileExists(Path path, IoOptions, Debug) override {
    FileStatus status{};
    const IOStatus examined = Examine(path, status);
    return examined.IsPathNotFound() ? IOStatus::NotFound() : examined;
  }
  IOStatus GetFileSize(Path path, IoOptions, uint64_t* size, Debug) override {
    FileStatus status{};
    IOStatus examined = Examine(path, status);
    *size = status.st_size;
    return examined;
  }
  IOStatus GetFileModificationTime(Path path, IoOptions, uint64_t* time, Debug) override {
    FileStatus status{};
    IOStatus examined = Examine(path, status);
    *time = status.st_mtime;
    return examined;
  }
  IOStatus IsDirectory(Path path, IoOptions, bool* is_directory, Debug) override {
    FileStatus status{};
    IOStatus examined = Examine(path, status);
    *is_directory = S_ISDIR(status.st_mode);
    return examined;
  }
  IOStatus GetAbsolutePath(Path path, IoOptions, std::string* absolute, Debug) override {
    *absolute = path;
    return IOStatus::OK();
  }

  IOStatus DeleteFile(Path path, IoOptions, Debug) override {
    return ResultOf(unlinkat(number(), NameIn(path), 0), "delete", NameIn(path));
  }
  IOStatus RenameFile(Path from, Path to, IoOptions, Debug) override {
    return ResultOf(renameat(number(), NameIn(from), number(), NameIn(to)), "rename", NameIn(from));
  }
  IOStatus CreateDirIfMissing(Path path, IoOptions, Debug) override {
    return IsItself(path) ? IOStatus::OK() : IOStatus::NotSupported();
  }

  // The lock is on the directory itself, so there is no lock file for anyone to tidy away. Busy if it is taken.
  IOStatus LockFile(Path, IoOptions, rocksdb::FileLock** lock, Debug) override {
    auto held = std::make_unique<rocksdb::FileLock>();
    if (flock(number(), LOCK_EX | LOCK_NB) < 0) {
      return errno == EWOULDBLOCK ? IOStatus::Busy() : SystemError("lock", "the directory");
    }
    *lock = held.release();
    return IOStatus::OK();
  }
  IOStatus UnlockFile(rocksdb::FileLock* lock, IoOptions, Debug) override {
    delete lock;
    // Closing the descriptor would not do: a child that has not yet called exec shares it.
    return ResultOf(flock(number(), LOCK_UN), "unlock", "the directory");
  }

  IOStatus CreateDir(Path, IoOptions, Debug) override { return IOStatus::NotSupported(); }
  IOStatus DeleteDir(Path, IoOptions, Debug) override { return IOStatus::NotSupported(); }
  IOStatus GetTestDirectory(IoOptions, std::string*, Debug) override { return IOStatus::NotSupported(); }

 private:
  int number() const { return directory_->number(); }
  bool IsItself(Path path) const { return path == path_ || path.ends_with('/'); }
  const char* NameIn(Path path) const { return IsItself(path) ? "." : path.c_str() + (path.rfind('/') + 1); }

  IOStatus Examine(Path path, FileStatus& status) const {
    return ResultOf(fstatat(number(), NameIn(path), &status, 0), "examine", NameIn(path));
  }

  template <typename Kind>
  IOStatus OpenFile(Path path, int flags, Out<Kind> out) const {
    Descriptor file(number(), NameIn(path), flags);
    const bool creating = (flags & O_CREAT) != 0;
    if (!file.is_open()) return creating && errno == ENOENT ? Gone("its directory") : SystemError("open", NameIn(path));
    if (creating) GiveToOwner(file);
    *out = std::make_unique<RealFile>(directory_, NameIn(path), std::move(file));
    return IOStatus::OK();
  }

  // The umask may have taken the owner's own access. And when root runs a command on a service's store, the service
  // must still be able to read the new files. A file system without modes or owners refuses both, which is no error.
  void GiveToOwner(const Descriptor& file) const {
    fchmod(file.number(), kPrivateFile);
    FileStatus directory{};
    if (geteuid() != 0 || fstat(number(), &directory) < 0 || directory.st_uid == 0) return;
    [[maybe_unused]] const int result = fchown(file.number(), directory.st_uid, directory.st_gid);
  }

  const std::string path_;
  const SharedDescriptor directory_;
};

}  // namespace

IOStatus RealDirectory::Open(const std::string& path, std::shared_ptr<RealDirectory>& directory) {
  Descriptor descriptor(AT_FDCWD, path.c_str(), O_RDONLY | O_DIRECTORY);
  if (!descriptor.is_open()) {
    return errno == ENOTDIR || errno == EACCES ? IOStatus::InvalidArgument() : SystemError("open", path);
  }
  directory = std::make_shared<OpenDirectory>(path, std::move(descriptor));
  return IOStatus::OK();
}

IOStatus RealDirectory::Make(const std::string& path) {
  if (mkdir(path.c_str(), kPrivateDirectory) == 0) {
    chmod(path.c_str(), kPrivateDirectory);  // The umask may have taken the owner's own access.
  } else if (errno != EEXIST) {
    return SystemError("create", path);
  }
  // The parent is synced even if the directory was there, since an earlier attempt may have been killed just after
  // making it. But a parent that is not ours, such as a read-only root above a mount point, cannot be synced.
  const std::string above = path + "/..";
  if (access(above.c_str(), R_OK | W_OK) < 0) return IOStatus::OK();
  const Descriptor parent(AT_FDCWD, above.c_str(), O_RDONLY | O_DIRECTORY);
  return ResultOf(parent.is_open() ? fsync(parent.number()) : -1, "sync", above);
}

}  // namespace berth::storage
