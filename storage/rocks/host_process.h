// Keeps RocksDB from disturbing the process that it runs in: its signals and its exit.
#pragma once

#include <csignal>
#include <string_view>

#include "storage/files/errors.h"

namespace berth::storage {

// Blocks signals on this thread while it lives. A thread that is started meanwhile keeps them blocked for good, so it
// never takes a signal that the host means to handle on a thread of its own.
class SignalsBlocked {
 public:
  SignalsBlocked();
  ~SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;

 private:
  sigset_t before_;
};

// Held around every call into RocksDB. exit() destroys RocksDB's static objects while other threads still run, which
// would crash those that are inside it. So exit() first waits until no other thread holds a guard, and from then on
// only the exiting thread is admitted. Guards nest.
class ExitGuard {
 public:
  ExitGuard();
  ~ExitGuard();
  ExitGuard(const ExitGuard&) = delete;
  ExitGuard& operator=(const ExitGuard&) = delete;

  // If not, RocksDB must not be called.
  bool admitted() const { return admitted_; }

  // RocksDB makes some of its static objects at their first use, and exit() destroys the newest first. Call this after
  // the first use of each part of RocksDB, so that the wait comes before their destruction as well.
  static void CoverNewStatics();

 private:
  bool admitted_ = true;
};

inline constexpr const char* kExiting = "the process is exiting";

// Runs `call`, which returns a Status or a StatusOr, under an ExitGuard.
template <typename Call>
auto UnlessExiting(std::string_view directory, const Call& call) -> decltype(call()) {
  const ExitGuard guard;
  if (!guard.admitted()) return Unusable(directory, kExiting);
  return call();
}

}  // namespace berth::storage
