#include "storage/rocks/host_process.h"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <chrono>
#include <cstdlib>
#include <mutex>
#include <thread>

namespace berth::storage {
namespace {

// A guard is also held while a scan's visitor runs, and that may be waiting for the very thread that is exiting.
constexpr std::chrono::seconds kLongestWaitAtExit{5};

// None of these has a destructor, so they stay usable while the process exits.
std::atomic<bool> process_is_exiting = false;
std::atomic<int> threads_with_guards = 0;
std::atomic<pid_t> guarded_process = 0;
thread_local int guards_of_this_thread = 0;
thread_local bool this_thread_is_exiting = false;

void AwaitGuardsAtExit() {
  this_thread_is_exiting = true;
  // A forked child inherits the count, but not the threads.
  if (process_is_exiting.exchange(true) || getpid() != guarded_process) return;
  const auto deadline = std::chrono::steady_clock::now() + kLongestWaitAtExit;
  const int own = guards_of_this_thread > 0 ? 1 : 0;
  while (threads_with_guards > own && std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

}  // namespace

SignalsBlocked::SignalsBlocked() {
  sigset_t signals;
  sigfillset(&signals);
  // A thread raises these on itself by crashing. Blocking them would only bypass the host's crash handler.
  for (const int crash : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&signals, crash);
  pthread_sigmask(SIG_BLOCK, &signals, &before_);
}

SignalsBlocked::~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

ExitGuard::ExitGuard() {
  if (guards_of_this_thread > 0) {
    ++guards_of_this_thread;
    return;
  }
  static std::once_flag first_use;
  std::call_once(first_use, CoverNewStatics);
  // The count is raised before the flag is read, and exit() does the reverse, so one of the two sees the other.
  ++threads_with_guards;
  admitted_ = !process_is_exiting || this_thread_is_exiting;
  if (admitted_) {
    guards_of_this_thread = 1;
  } else {
    --threads_with_guards;
  }
}

ExitGuard::~ExitGuard() {
  if (admitted_ && --guards_of_this_thread == 0) --threads_with_guards;
}

void ExitGuard::CoverNewStatics() {
  guarded_process = getpid();
  std::atexit(AwaitGuardsAtExit);
}

}  // namespace berth::storage
