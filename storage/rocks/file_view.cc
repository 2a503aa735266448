#include "storage/rocks/file_view.h"

#include <rocksdb/system_clock.h>
#include <rocksdb/version.h>

#include <algorithm>

#include "storage/files/layout.h"

namespace berth::storage {
namespace {

class FilePrefix final : public rocksdb::FSSequentialFileOwnerWrapper {
 public:
  FilePrefix(std::unique_ptr<rocksdb::FSSequentialFile> file, uint64_t size)
      : FSSequentialFileOwnerWrapper(std::move(file)), left_(size) {}

  rocksdb::IOStatus Read(size_t size, const rocksdb::IOOptions& options, rocksdb::Slice* result, char* scratch,
                         rocksdb::IODebugContext* debug) override {
    rocksdb::IOStatus status = target()->Read(std::min<uint64_t>(size, left_), options, result, scratch, debug);
    if (status.ok()) left_ -= result->size();
    return status;
  }

 private:
  uint64_t left_;
};

class FileView final : public rocksdb::FileSystemWrapper {
 public:
  FileView(const Directory& directory, BadTails bad_tails)
      : FileSystemWrapper(directory.file_system()), directory_(directory.path()), bad_tails_(std::move(bad_tails)) {}

  const char* Name() const override { return "berth"; }

  rocksdb::IOStatus NewSequentialFile(const std::string& path, const rocksdb::FileOptions& options,
                                      std::unique_ptr<rocksdb::FSSequentialFile>* file,
                                      rocksdb::IODebugContext* debug) override {
    rocksdb::IOStatus status = target()->NewSequentialFile(path, options, file, debug);
    if (const auto tail = bad_tails_.find(NameIn(path)); status.ok() && tail != bad_tails_.end()) {
      *file = std::make_unique<FilePrefix>(std::move(*file), tail->second);
    }
    return status;
  }

  // RocksDB would go on to look for the table under LevelDB's name, and report that one.
  rocksdb::IOStatus NewRandomAccessFile(const std::string& path, const rocksdb::FileOptions& options,
                                        std::unique_ptr<rocksdb::FSRandomAccessFile>* file,
                                        rocksdb::IODebugContext* debug) override {
    const rocksdb::IOStatus status = target()->NewRandomAccessFile(path, options, file, debug);
    return status.IsPathNotFound() ? rocksdb::IOStatus::Corruption(NameIn(path) + " is missing") : status;
  }

  // Nothing reads an OPTIONS file, and writing one takes longer than all the rest of an open. RocksDB has no switch for
  // it, but up to release 7 it carries on if it cannot.
  rocksdb::IOStatus NewWritableFile(const std::string& path, const rocksdb::FileOptions& options,
                                    std::unique_ptr<rocksdb::FSWritableFile>* file,
                                    rocksdb::IODebugContext* debug) override {
    if (ROCKSDB_MAJOR < 8 && IsOptions(NameIn(path))) return rocksdb::IOStatus::NotSupported();
    return target()->NewWritableFile(path, options, file, debug);
  }

  // RocksDB points CURRENT at a new MANIFEST without first syncing that file's name, which only some file systems
  // forgive.
  rocksdb::IOStatus RenameFile(const std::string& from, const std::string& to, const rocksdb::IOOptions& options,
                               rocksdb::IODebugContext* debug) override {
    std::unique_ptr<rocksdb::FSDirectory> directory;
    rocksdb::IOStatus status = target()->NewDirectory(directory_, options, &directory, debug);
    if (status.ok()) status = directory->Fsync(options, debug);
    if (status.ok()) status = directory->Close(options, debug);
    return status.ok() ? target()->RenameFile(from, to, options, debug) : status;
  }

 private:
  static std::string NameIn(const std::string& path) { return path.substr(path.rfind('/') + 1); }

  const std::string directory_;
  const BadTails bad_tails_;
};

// After a failed flush or compaction RocksDB sleeps for a second before it would retry, and closing waits for that.
// Here it never retries.
class ImpatientClock final : public rocksdb::SystemClockWrapper {
 public:
  ImpatientClock() : SystemClockWrapper(rocksdb::SystemClock::Default()) {}

  const char* Name() const override { return "berth"; }
  void SleepForMicroseconds(int duration) override { target_->SleepForMicroseconds(std::min(duration, 1000)); }
};

class ViewEnv final : public rocksdb::EnvWrapper {
 public:
  explicit ViewEnv(const std::shared_ptr<FileView>& files) : EnvWrapper(rocksdb::NewCompositeEnv(files)) {
    file_system_ = files;
    system_clock_ = std::make_shared<ImpatientClock>();
  }
};

}  // namespace

std::unique_ptr<rocksdb::Env> NewFileView(const Directory& directory, const BadTails& bad_tails) {
  return std::make_unique<ViewEnv>(std::make_shared<FileView>(directory, bad_tails));
}

}  // namespace berth::storage
