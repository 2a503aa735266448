#include "storage/rocks/file_view.h"

#include <rocksdb/version.h>

#include <algorithm>
#include <limits>
#include <mutex>
#include <utility>

#include "storage/files/layout.h"

namespace berth::storage {
namespace {

using rocksdb::IOStatus;
using Debug = rocksdb::IODebugContext*;
using FileOptions = const rocksdb::FileOptions&;
using IoOptions = const rocksdb::IOOptions&;
using Path = const std::string&;

class ReadErrors {
 public:
  IOStatus Note(IOStatus status) {
    if (!status.IsIOError() || status.IsPathNotFound()) return status;
    const std::lock_guard lock(mutex_);
    return last_ = status;
  }
  IOStatus Take() {
    const std::lock_guard lock(mutex_);
    return std::exchange(last_, IOStatus::OK());
  }

 private:
  std::mutex mutex_;
  IOStatus last_;
};

// Shows only the first `size` bytes.
class SequentialView final : public rocksdb::FSSequentialFileOwnerWrapper {
 public:
  SequentialView(std::unique_ptr<rocksdb::FSSequentialFile> file, uint64_t size, ReadErrors& errors)
      : FSSequentialFileOwnerWrapper(std::move(file)), left_(size), errors_(errors) {}

  IOStatus Read(size_t size, IoOptions options, rocksdb::Slice* result, char* scratch, Debug debug) override {
    IOStatus status = target()->Read(std::min<uint64_t>(size, left_), options, result, scratch, debug);
    if (status.ok()) left_ -= result->size();
    return errors_.Note(std::move(status));
  }

 private:
  uint64_t left_;
  ReadErrors& errors_;
};

class RandomAccessView final : public rocksdb::FSRandomAccessFileOwnerWrapper {
 public:
  RandomAccessView(std::unique_ptr<rocksdb::FSRandomAccessFile> file, ReadErrors& errors)
      : FSRandomAccessFileOwnerWrapper(std::move(file)), errors_(errors) {}

  IOStatus Read(uint64_t offset, size_t size, IoOptions options, rocksdb::Slice* result, char* scratch,
                Debug debug) const override {
    return errors_.Note(target()->Read(offset, size, options, result, scratch, debug));
  }

 private:
  ReadErrors& errors_;
};

class DirectoryView final : public FileView {
 public:
  template <typename Kind>
  using Out = std::unique_ptr<Kind>*;

  DirectoryView(const Directory& directory, BadTails bad_tails)
      : FileView(directory.file_system()), directory_(directory), bad_tails_(std::move(bad_tails)) {}

  const char* Name() const override { return "berth"; }

  IOStatus TakeReadError() override { return errors_.Take(); }
  void Fence() override {
    const std::lock_guard lock(fence_mutex_);
    fenced_ = true;
  }

  IOStatus NewSequentialFile(Path path, FileOptions options, Out<rocksdb::FSSequentialFile> file,
                             Debug debug) override {
    IOStatus status = errors_.Note(target()->NewSequentialFile(path, options, file, debug));
    const auto tail = bad_tails_.find(NameIn(path));
    const uint64_t size = tail == bad_tails_.end() ? std::numeric_limits<uint64_t>::max() : tail->second;
    if (status.ok()) *file = std::make_unique<SequentialView>(std::move(*file), size, errors_);
    return status;
  }

  IOStatus NewRandomAccessFile(Path path, FileOptions options, Out<rocksdb::FSRandomAccessFile> file,
                               Debug debug) override {
    const IOStatus status = errors_.Note(target()->NewRandomAccessFile(path, options, file, debug));
    if (status.ok()) *file = std::make_unique<RandomAccessView>(std::move(*file), errors_);
    // Told that a table is not found, RocksDB would look for it under LevelDB's name, and report that one as missing.
    return status.IsPathNotFound() ? IOStatus::Corruption(NameIn(path) + " is missing") : status;
  }

  IOStatus FileExists(Path path, IoOptions options, Debug debug) override {
    return errors_.Note(target()->FileExists(path, options, debug));
  }
  IOStatus GetFileSize(Path path, IoOptions options, uint64_t* size, Debug debug) override {
    return errors_.Note(target()->GetFileSize(path, options, size, debug));
  }

  // RocksDB deletes every file that is named like one of its own and that it does not need.
  IOStatus GetChildren(Path path, IoOptions options, std::vector<std::string>* names, Debug debug) override {
    IOStatus status = errors_.Note(target()->GetChildren(path, options, names, debug));
    if (status.ok()) *names = WithoutForeignFiles(directory_, std::move(*names));
    return status;
  }

  IOStatus NewWritableFile(Path path, FileOptions options, Out<rocksdb::FSWritableFile> file, Debug debug) override {
    const std::string name = NameIn(path);
    // Nothing reads an OPTIONS file, yet RocksDB writes 70 kB of one for every writer, and so for every command that
    // changes a store. With it a run's first commit takes 14 ms instead of 5, and creating a store 110 ms instead
    // of 15. RocksDB has no switch for it, but up to release 7 it carries on if it cannot write one.
    if (ROCKSDB_MAJOR < 8 && IsOptions(name)) return IOStatus::NotSupported();
    return UnlessFenced([&] {
      // RocksDB's numbering may reach the name of someone else's file.
      if ((IsLog(name) || IsTable(name)) && IsForeignText(directory_, name)) {
        IOStatus moved = target()->RenameFile(path, path + ".kept", {}, debug);
        if (!moved.ok()) return moved;
      }
      return target()->NewWritableFile(path, options, file, debug);
    });
  }

  IOStatus DeleteFile(Path path, IoOptions options, Debug debug) override {
    return UnlessFenced([&] { return target()->DeleteFile(path, options, debug); });
  }

  // RocksDB points CURRENT at a new MANIFEST without first syncing the directory. After a power cut, some file systems
  // would then have the new CURRENT and not the file that it names.
  IOStatus RenameFile(Path from, Path to, IoOptions options, Debug debug) override {
    return UnlessFenced([&] {
      std::unique_ptr<rocksdb::FSDirectory> directory;
      IOStatus status = target()->NewDirectory(directory_.path(), options, &directory, debug);
      if (status.ok()) status = directory->Fsync(options, debug);
      if (status.ok()) status = directory->Close(options, debug);
      return status.ok() ? target()->RenameFile(from, to, options, debug) : status;
    });
  }

  // The store has locked the directory already. A second lock would stay taken if the database could not be closed.
  IOStatus LockFile(Path, IoOptions, rocksdb::FileLock** lock, Debug) override {
    *lock = &no_lock_;
    return IOStatus::OK();
  }
  IOStatus UnlockFile(rocksdb::FileLock*, IoOptions, Debug) override { return IOStatus::OK(); }

 private:
  static std::string NameIn(Path path) { return path.substr(path.rfind('/') + 1); }

  IOStatus UnlessFenced(absl::FunctionRef<IOStatus()> change) {
    const std::lock_guard lock(fence_mutex_);
    return fenced_ ? IOStatus::IOError("the store is closed") : change();
  }

  const Directory directory_;
  const BadTails bad_tails_;
  ReadErrors errors_;
  rocksdb::FileLock no_lock_;
  std::mutex fence_mutex_;
  bool fenced_ = false;
};

}  // namespace

std::shared_ptr<FileView> FileView::Of(const Directory& directory, const BadTails& bad_tails) {
  return std::make_shared<DirectoryView>(directory, bad_tails);
}

}  // namespace berth::storage
