// A disk in memory that keeps only the promises that POSIX makes. docs/durability.md states the fault model.
#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <string>

namespace rocksdb {
class FileSystem;
class SystemClock;
}  // namespace rocksdb

namespace berth::test {

// Thread-safe. It starts with "/" and nothing else. Close every store on it before Recover or Reboot.
class FaultyDisk {
 public:
  enum class Fault {
    // This call and all later ones fail.
    kPowerCut,
    // This call fails. A sync that fails forgets its bytes, as Linux does: they can be read, but never reach the disk.
    kIoError,
    // This call fails, and so does every later one that needs room.
    kNoSpace,
  };
  // Contents by path.
  using Files = std::map<std::string, std::string>;

  // `seed` chooses what survives a reboot.
  explicit FaultyDisk(uint64_t seed = 0);

  // For StoreOptions.
  std::shared_ptr<rocksdb::FileSystem> file_system() const;
  // For StoreOptions. It cuts short the second that RocksDB sleeps after a failed flush.
  static std::shared_ptr<rocksdb::SystemClock> clock();

  // Counted from now, and from 1. RocksDB flushes and compacts on other threads, so the same count need not be the same
  // call twice. A write that fails may leave a part of its bytes.
  void FailAtSync(int count, Fault fault = Fault::kPowerCut);
  void FailAtWrite(int count, Fault fault = Fault::kPowerCut);
  // Fails one call that opens, examines, lists or reads, with an I/O error.
  void FailAtRead(int count);
  // From now on, every read that touches the 512 bytes around this offset fails with an I/O error.
  void SpoilSector(const std::string& path, uint64_t offset);
  void FailNow(Fault fault = Fault::kPowerCut);
  // Whether the fault has struck. A loop over the counts is finished when it has not.
  bool failed() const;

  // Ends the fault and loses nothing. After kPowerCut, it is as if only the process had been killed.
  void Recover();
  // Ends the fault. Unsynced bytes survive, vanish, tear or turn to garbage; unsynced creations, renames and deletions
  // each happen or do not.
  void Reboot();

  Files files() const;
  // Replaces all files by these, synced, with their directories.
  void SetFiles(const Files& files);
  // How many calls have changed or synced something.
  int64_t changes() const;

 private:
  class Disk;
  std::shared_ptr<Disk> disk_;
};

}  // namespace berth::test
