#include "tests/support/faulty_disk.h"

#include <rocksdb/file_system.h>
#include <rocksdb/system_clock.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <mutex>
#include <optional>
#include <random>
#include <set>
#include <vector>

namespace berth::test {
namespace {

using rocksdb::IOStatus;
using Fault = FaultyDisk::Fault;
using Debug = rocksdb::IODebugContext*;
using FileOptions = const rocksdb::FileOptions&;
using IoOptions = const rocksdb::IOOptions&;
using Path = const std::string&;

constexpr size_t kSectorSize = 512;

std::string Normal(Path path) {
  std::string normal = ("/" / std::filesystem::path(path) / "").lexically_normal();
  if (normal.size() > 1) normal.pop_back();
  return normal;
}
std::string ParentOf(Path normal) { return normal.substr(0, std::max<size_t>(normal.rfind('/'), 1)); }

struct Inode {
  void Write(size_t offset, std::string_view bytes) {
    cached.resize(std::max(cached.size(), offset + bytes.size()));
    cached.replace(offset, bytes.size(), bytes);
    dirty.emplace_back(offset, bytes.size());
  }

  void Sync() {
    synced.resize(cached.size());
    for (const auto& [offset, size] : dirty) synced.replace(offset, size, cached, offset, size);
    dirty.clear();
  }

  void LosePower(std::mt19937_64& random) {
    if (random() % 3 == 0 && cached.size() > synced.size()) {
      cached.resize(synced.size() + random() % (cached.size() - synced.size()));
    }
    const auto unsynced = [&](size_t i) { return i >= synced.size() || cached[i] != synced[i]; };
    const auto spoil = [&](size_t sector, bool with_garbage) {
      for (size_t i = sector; i < std::min(sector + kSectorSize, cached.size()); ++i) {
        const char old = i < synced.size() ? synced[i] : '\0';
        if (unsynced(i)) cached[i] = with_garbage ? static_cast<char>(random()) : old;
      }
    };
    switch (random() % 4) {
      case 0:
        cached = synced;
        break;
      case 1:
        for (size_t sector = 0; sector < cached.size(); sector += kSectorSize) {
          if (random() % 2 == 0) spoil(sector, random() % 2 == 0);
        }
        break;
      case 2:  // One bad byte leaves a record that looks whole.
        if (cached.size() > synced.size()) ++cached[synced.size() + random() % (cached.size() - synced.size())];
        break;
      default:
        break;
    }
    synced = cached;
    dirty.clear();
  }

  bool HasBadSectorIn(uint64_t offset, size_t size) const {
    const auto bad = bad_sectors.lower_bound(offset / kSectorSize);
    return bad != bad_sectors.end() && *bad * kSectorSize < offset + size;
  }

  bool is_directory = false;
  std::set<uint64_t> bad_sectors;
  std::string cached;
  std::string synced;
  std::vector<std::pair<size_t, size_t>> dirty;
};
using InodePtr = std::shared_ptr<Inode>;
using Names = std::map<std::string, InodePtr>;

// A creation, a deletion or, with both names, a rename.
struct NameChange {
  void ApplyTo(Names& names) const {
    names.erase(removed);
    if (inode) names[added] = inode;
  }

  std::string removed;
  std::string added;
  InodePtr inode;
};

// Everything but the mutex needs the mutex.
struct State {
  IOStatus Strike(Fault fault) {
    struck = fault;
    return fault == Fault::kNoSpace ? IOStatus::NoSpace("No space left on device") : IOStatus::IOError("I/O error");
  }
  IOStatus CountDown(int& left) { return left > 0 && --left == 0 ? Strike(planned) : IOStatus::OK(); }
  IOStatus NeedRoom() { return struck == Fault::kNoSpace ? Strike(*struck) : IOStatus::OK(); }

  IOStatus Run(const std::function<IOStatus()>& call) {
    const std::lock_guard lock(mutex);
    return struck == Fault::kPowerCut ? Strike(*struck) : call();
  }

  IOStatus RunRead(const std::function<IOStatus()>& call) {
    return Run([&] { return reads_left > 0 && --reads_left == 0 ? Strike(Fault::kIoError) : call(); });
  }

  IOStatus WithInode(Path path, const std::function<void(const InodePtr&)>& use) {
    return RunRead([&] {
      const auto found = names.find(Normal(path));
      if (found == names.end()) return IOStatus::PathNotFound("No such file or directory", path);
      use(found->second);
      return IOStatus::OK();
    });
  }

  void Change(NameChange change) {
    ++changes;
    change.ApplyTo(names);
    unsynced_names[ParentOf(change.inode ? change.added : change.removed)].push_back(std::move(change));
  }

  IOStatus Create(Path path, const InodePtr& inode) {
    if (!names.contains(ParentOf(Normal(path)))) return IOStatus::PathNotFound("No such file or directory", path);
    IOStatus status = NeedRoom();
    if (status.ok()) Change({.added = Normal(path), .inode = inode});
    return status;
  }

  IOStatus Write(Inode& inode, size_t offset, std::string_view bytes) {
    if (offset + bytes.size() > inode.cached.size() && struck == Fault::kNoSpace) return NeedRoom();
    ++changes;
    IOStatus status = CountDown(writes_left);
    inode.Write(offset, status.ok() ? bytes : bytes.substr(0, random() % (bytes.size() + 1)));
    return status;
  }

  IOStatus Sync(Inode& inode) {
    ++changes;
    IOStatus status = CountDown(syncs_left);
    if (status.ok()) {
      inode.Sync();
    } else if (struck != Fault::kPowerCut) {
      inode.dirty.clear();
    }
    return status;
  }

  IOStatus SyncDirectory(Path normal) {
    ++changes;
    IOStatus status = CountDown(syncs_left);
    if (!status.ok()) return status;
    for (const NameChange& change : unsynced_names[normal]) change.ApplyTo(synced_names);
    unsynced_names.erase(normal);
    return status;
  }

  std::mutex mutex;
  std::mt19937_64 random;
  Names names;
  Names synced_names;
  // By directory.
  std::map<std::string, std::vector<NameChange>> unsynced_names;
  std::set<std::string> locked;
  Fault planned = Fault::kPowerCut;
  std::optional<Fault> struck;
  int syncs_left = 0;
  int writes_left = 0;
  int reads_left = 0;
  int64_t changes = 0;
};

// Serves as each kind of RocksDB file.
class File final : public rocksdb::FSSequentialFile,
                   public rocksdb::FSRandomAccessFile,
                   public rocksdb::FSWritableFile,
                   public rocksdb::FSRandomRWFile {
 public:
  File(State& state, InodePtr inode) : state_(state), inode_(std::move(inode)) {}

  IOStatus Read(uint64_t offset, size_t size, IoOptions, rocksdb::Slice* result, char* scratch, Debug) const override {
    *result = {};
    return state_.RunRead([&] {
      if (inode_->HasBadSectorIn(offset, size)) return IOStatus::IOError("Input/output error");
      *result = {scratch, offset < inode_->cached.size() ? inode_->cached.copy(scratch, size, offset) : 0};
      return IOStatus::OK();
    });
  }
  IOStatus Read(size_t size, IoOptions options, rocksdb::Slice* result, char* scratch, Debug debug) override {
    IOStatus status = Read(position_, size, options, result, scratch, debug);
    if (status.ok()) position_ += result->size();
    return status;
  }
  IOStatus Skip(uint64_t size) override {
    position_ += size;
    return IOStatus::OK();
  }

  using FSWritableFile::Append;
  IOStatus Append(const rocksdb::Slice& bytes, IoOptions, Debug) override {
    return state_.Run([&] { return state_.Write(*inode_, inode_->cached.size(), bytes.ToStringView()); });
  }
  IOStatus Write(uint64_t offset, const rocksdb::Slice& bytes, IoOptions, Debug) override {
    return state_.Run([&] { return state_.Write(*inode_, offset, bytes.ToStringView()); });
  }
  IOStatus Sync(IoOptions, Debug) override {
    return state_.Run([&] { return state_.Sync(*inode_); });
  }
  uint64_t GetFileSize(IoOptions, Debug) override {
    uint64_t size = 0;
    state_
        .Run([&] {
          size = inode_->cached.size();
          return IOStatus::OK();
        })
        .PermitUncheckedError();
    return size;
  }
  IOStatus Flush(IoOptions, Debug) override { return IOStatus::OK(); }
  IOStatus Close(IoOptions, Debug) override { return IOStatus::OK(); }
  bool IsSyncThreadSafe() const override { return true; }

 private:
  State& state_;
  InodePtr inode_;
  uint64_t position_ = 0;
};

class Folder final : public rocksdb::FSDirectory {
 public:
  Folder(State& state, std::string normal) : state_(state), normal_(std::move(normal)) {}

  IOStatus Fsync(IoOptions, Debug) override {
    return state_.Run([&] { return state_.SyncDirectory(normal_); });
  }
  IOStatus Close(IoOptions, Debug) override { return IOStatus::OK(); }

 private:
  State& state_;
  std::string normal_;
};

struct NamedLock final : rocksdb::FileLock {
  explicit NamedLock(std::string path) : normal(std::move(path)) {}
  std::string normal;
};

class HastyClock final : public rocksdb::SystemClockWrapper {
 public:
  HastyClock() : SystemClockWrapper(rocksdb::SystemClock::Default()) {}

  const char* Name() const override { return "HastyClock"; }
  void SleepForMicroseconds(int duration) override { target_->SleepForMicroseconds(std::min(duration, 1000)); }
};

InodePtr NewDirectoryInode() { return std::make_shared<Inode>(Inode{.is_directory = true}); }

}  // namespace

class FaultyDisk::Disk final : public rocksdb::FileSystem, public State {
 public:
  template <typename Kind>
  using Out = std::unique_ptr<Kind>*;

  const char* Name() const override { return "FaultyDisk"; }

  IOStatus NewSequentialFile(Path path, FileOptions, Out<rocksdb::FSSequentialFile> file, Debug) override {
    return Open(path, file);
  }
  IOStatus NewRandomAccessFile(Path path, FileOptions, Out<rocksdb::FSRandomAccessFile> file, Debug) override {
    return Open(path, file);
  }
  IOStatus NewRandomRWFile(Path path, FileOptions, Out<rocksdb::FSRandomRWFile> file, Debug) override {
    return Open(path, file);
  }
  IOStatus NewWritableFile(Path path, FileOptions, Out<rocksdb::FSWritableFile> file, Debug) override {
    const IOStatus status = Run([&] { return Create(path, std::make_shared<Inode>()); });
    return status.ok() ? Open(path, file) : status;
  }
  IOStatus NewDirectory(Path path, IoOptions, Out<rocksdb::FSDirectory> folder, Debug) override {
    return WithInode(path, [&](const InodePtr&) { *folder = std::make_unique<Folder>(*this, Normal(path)); });
  }

  IOStatus FileExists(Path path, IoOptions, Debug) override {
    return RunRead([&] { return names.contains(Normal(path)) ? IOStatus::OK() : IOStatus::NotFound(); });
  }
  IOStatus GetChildren(Path path, IoOptions, std::vector<std::string>* children, Debug) override {
    return RunRead([&, normal = Normal(path)] {
      children->clear();
      for (const auto& [name, inode] : names) {
        if (name != normal && ParentOf(name) == normal) children->push_back(name.substr(name.rfind('/') + 1));
      }
      return names.contains(normal) ? IOStatus::OK() : IOStatus::NotFound();
    });
  }
  IOStatus GetFileSize(Path path, IoOptions, uint64_t* size, Debug) override {
    return WithInode(path, [&](const InodePtr& inode) { *size = inode->cached.size(); });
  }
  IOStatus GetFileModificationTime(Path path, IoOptions, uint64_t* time, Debug) override {
    return WithInode(path, [&](const InodePtr&) { *time = 0; });
  }
  IOStatus IsDirectory(Path path, IoOptions, bool* is_directory, Debug) override {
    return WithInode(path, [&](const InodePtr& inode) { *is_directory = inode->is_directory; });
  }
  IOStatus GetAbsolutePath(Path path, IoOptions, std::string* absolute, Debug) override {
    *absolute = Normal(path);
    return IOStatus::OK();
  }

  IOStatus CreateDirIfMissing(Path path, IoOptions, Debug) override {
    return Run([&] { return names.contains(Normal(path)) ? IOStatus::OK() : Create(path, NewDirectoryInode()); });
  }
  IOStatus DeleteFile(Path path, IoOptions, Debug) override {
    return WithInode(path, [&](const InodePtr&) { Change({.removed = Normal(path)}); });
  }
  IOStatus RenameFile(Path from, Path to, IoOptions, Debug) override {
    return WithInode(from, [&](const InodePtr& inode) { Change({Normal(from), Normal(to), inode}); });
  }

  IOStatus LockFile(Path path, IoOptions, rocksdb::FileLock** lock, Debug) override {
    return Run([&] {
      if (!locked.insert(Normal(path)).second) return IOStatus::Busy();
      *lock = new NamedLock(Normal(path));
      return IOStatus::OK();
    });
  }
  IOStatus UnlockFile(rocksdb::FileLock* lock, IoOptions, Debug) override {
    const std::unique_ptr<NamedLock> named(static_cast<NamedLock*>(lock));
    const std::lock_guard guard(mutex);
    locked.erase(named->normal);
    return IOStatus::OK();
  }

  IOStatus CreateDir(Path, IoOptions, Debug) override { return IOStatus::NotSupported(); }
  IOStatus DeleteDir(Path, IoOptions, Debug) override { return IOStatus::NotSupported(); }
  IOStatus GetTestDirectory(IoOptions, std::string*, Debug) override { return IOStatus::NotSupported(); }

 private:
  template <typename Kind>
  IOStatus Open(Path path, Out<Kind> file) {
    return WithInode(path, [&](const InodePtr& inode) { *file = std::make_unique<File>(*this, inode); });
  }
};

FaultyDisk::FaultyDisk(uint64_t seed) : disk_(std::make_shared<Disk>()) {
  disk_->random.seed(seed);
  SetFiles({});
}

std::shared_ptr<rocksdb::FileSystem> FaultyDisk::file_system() const { return disk_; }

std::shared_ptr<rocksdb::SystemClock> FaultyDisk::clock() { return std::make_shared<HastyClock>(); }

void FaultyDisk::FailAtSync(int count, Fault fault) {
  const std::lock_guard lock(disk_->mutex);
  disk_->syncs_left = count;
  disk_->planned = fault;
}

void FaultyDisk::FailAtWrite(int count, Fault fault) {
  const std::lock_guard lock(disk_->mutex);
  disk_->writes_left = count;
  disk_->planned = fault;
}

void FaultyDisk::FailAtRead(int count) {
  const std::lock_guard lock(disk_->mutex);
  disk_->reads_left = count;
}

void FaultyDisk::SpoilSector(const std::string& path, uint64_t offset) {
  const std::lock_guard lock(disk_->mutex);
  disk_->names.at(path)->bad_sectors.insert(offset / kSectorSize);
}

void FaultyDisk::FailNow(Fault fault) {
  const std::lock_guard lock(disk_->mutex);
  disk_->struck = fault;
}

bool FaultyDisk::failed() const {
  const std::lock_guard lock(disk_->mutex);
  return disk_->struck.has_value();
}

void FaultyDisk::Recover() {
  const std::lock_guard lock(disk_->mutex);
  disk_->struck.reset();
  disk_->syncs_left = disk_->writes_left = disk_->reads_left = 0;
}

void FaultyDisk::Reboot() {
  Recover();
  const std::lock_guard lock(disk_->mutex);
  for (const auto& [directory, changes] : disk_->unsynced_names) {
    for (const NameChange& change : changes) {
      if (disk_->random() % 2 == 0) change.ApplyTo(disk_->synced_names);
    }
  }
  disk_->unsynced_names.clear();
  // A directory sorts before what it holds, so its loss takes all that with it.
  disk_->names.clear();
  for (const auto& [name, inode] : disk_->synced_names) {
    if (name != "/" && !disk_->names.contains(ParentOf(name))) continue;
    inode->LosePower(disk_->random);
    disk_->names[name] = inode;
  }
  disk_->synced_names = disk_->names;
}

FaultyDisk::Files FaultyDisk::files() const {
  const std::lock_guard lock(disk_->mutex);
  Files files;
  for (const auto& [name, inode] : disk_->names) {
    if (!inode->is_directory) files[name] = inode->cached;
  }
  return files;
}

void FaultyDisk::SetFiles(const Files& files) {
  const std::lock_guard lock(disk_->mutex);
  disk_->names = {{"/", NewDirectoryInode()}};
  for (const auto& [name, contents] : files) {
    disk_->names[name] = std::make_shared<Inode>(Inode{.cached = contents, .synced = contents});
    for (std::string above = ParentOf(name); above != "/"; above = ParentOf(above)) {
      disk_->names.emplace(above, NewDirectoryInode());
    }
  }
  disk_->synced_names = disk_->names;
  disk_->unsynced_names.clear();
}

int64_t FaultyDisk::changes() const {
  const std::lock_guard lock(disk_->mutex);
  return disk_->changes;
}

}  // namespace berth::test
