// A scheduler, and a disk under it that outlives it.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "berth/scheduler.h"
#include "tests/crash/simulation/basics.h"
#include "tests/support/faulty_disk.h"

namespace berth::storage {
class Store;
}

namespace berth::test {

enum class Medium {
  // Keeps whole batches, and at a fault keeps or loses the one being committed. A crash costs little.
  kMemory,
  // RocksDB on a FaultyDisk.
  kFaultyDisk,
};

class Machine {
 public:
  Machine(Options options, Medium medium, uint64_t seed);
  ~Machine();

  // Creates or recovers the store. Only a fault may stop that.
  absl::Status Open(bool as_visitor = false);
  // For the next Open.
  Options& options() { return options_; }
  Scheduler& scheduler() { return *scheduler_; }

  // A power cut, an I/O error or a full disk, at one of the next few writes or syncs.
  void ArmAnyFault();
  void ArmPowerCutAtSync(int count);
  bool struck() const;
  // Ends the scheduler without warning, and with it any fault.
  void Crash();
  // As a host does when it stops.
  void Close() { scheduler_.reset(); }

  // Replaces a kMemory machine's store by a copy of the one in `directory`.
  void CopyStoreFrom(const std::string& directory);
  // By family and key. Without history and the header, which depend on where commits ended.
  std::map<std::string, std::string> Records() const;

 private:
  struct Memory;
  class MemoryStore;

  Options options_;
  Random random_;
  // One of these two.
  std::unique_ptr<Memory> memory_;
  std::unique_ptr<FaultyDisk> disk_;
  std::unique_ptr<Scheduler> scheduler_;
  const storage::Store* store_ = nullptr;
};

}  // namespace berth::test
