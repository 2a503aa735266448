#include "engine/runtime/loop.h"

#include <absl/cleanup/cleanup.h>
#include <pthread.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <set>

#include "schema/base/text.h"
#include "schema/json/json.h"

namespace berth {
namespace {

// How long an exit waits for the turns under way. One that takes longer is blocked in the host's own code.
constexpr std::chrono::seconds kExitPatience(2);

// The loops of this process that have been started. Never destroyed, since it is needed at exit.
struct StartedLoops {
  Mutex mutex;
  std::set<Loop*> loops ABSL_GUARDED_BY(mutex);
  const pid_t process = getpid();
};

StartedLoops& Started() {
  static auto* const started = new StartedLoops();
  return *started;
}

// A new thread inherits its mask, so that is the only way to leave it no moment in which to take a signal.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t all;
    sigfillset(&all);
    // These report a fault of the thread itself, and the host's handlers must still see them.
    for (const int own : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS}) sigdelset(&all, own);
    pthread_sigmask(SIG_BLOCK, &all, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_;
};

}  // namespace

// exit() destroys the statics of the libraries that a turn calls, so the turns must end first.
void Loop::StopAllAtExit() {
  StartedLoops& started = Started();
  // A forked child has none of the threads.
  if (started.process != getpid()) return;
  const Lock all(started.mutex);
  const auto deadline = std::chrono::steady_clock::now() + kExitPatience;
  for (Loop* loop : started.loops) {
    Lock lock(loop->mutex_);
    loop->AskToEnd();
    while (loop->ended_run_ != loop->run_ && loop->running_ != std::this_thread::get_id()) {
      if (loop->changed_.wait_until(lock.native(), deadline) == std::cv_status::timeout) break;
    }
  }
}

Loop::~Loop() {
  Stop();
  if (!was_started_) return;
  const Lock lock(Started().mutex);
  Started().loops.erase(this);
}

absl::Status Loop::Start(Turn turn) {
  if (!was_started_.exchange(true)) {
    // Exit handlers and the destructors of statics run in reverse order. simdjson makes its statics on first use, so
    // that must come before this handler is registered.
    schema::Json::Parse("{}").IgnoreError();
    [[maybe_unused]] static const int registered = std::atexit(StopAllAtExit);
    const Lock lock(Started().mutex);
    Started().loops.insert(this);
  }
  const Lock lock(mutex_);
  if (run_ % 2 == 1) return absl::FailedPreconditionError("the scheduler has been started already");
  // A loop that stopped itself is still to be joined.
  const auto earlier = std::make_shared<std::thread>(std::move(thread_));
  try {
    const SignalsBlocked blocked;
    thread_ = std::thread([this, run = run_ + 1, earlier, turn = std::move(turn)] {
      if (earlier->joinable()) earlier->join();
      Run(turn, run);
    });
  } catch (const std::exception& error) {
    thread_ = std::move(*earlier);
    return absl::InternalError(Cat("starting the loop's thread: ", error.what()));
  }
  ++run_;
  return absl::OkStatus();
}

void Loop::Run(const Turn& turn, uint64_t run) {
  // Also when pthread_exit unwinds the thread from within a turn.
  const absl::Cleanup say_so = [&] {
    const Lock lock(mutex_);
    running_ = {};
    ended_run_ = run + 1;
    changed_.notify_all();
  };
  Next next{.sleep = std::chrono::milliseconds(0)};
  while (!next.ends) {
    {
      Lock lock(mutex_);
      running_ = std::this_thread::get_id();
      const auto wait =
          std::min<std::chrono::milliseconds>(next.sleep.value_or(std::chrono::hours(24)), std::chrono::hours(24));
      const auto deadline = std::chrono::steady_clock::now() + wait;
      while (run_ == run && !roused_) {
        if (!next.sleep) {
          changed_.wait(lock.native());
        } else if (changed_.wait_until(lock.native(), deadline) == std::cv_status::timeout) {
          break;
        }
      }
      if (run_ != run) return;
      roused_ = false;
    }
    try {
      next = turn();
    } catch (const std::bad_alloc&) {
      // Only the logging of what the handler threw can get here.
      next = {.sleep = std::chrono::milliseconds(0)};
    }
  }
}

void Loop::Rouse() {
  const Lock lock(mutex_);
  roused_ = true;
  changed_.notify_all();
}

void Loop::AskToEnd() {
  if (run_ % 2 == 0) return;
  ++run_;
  changed_.notify_all();
  if (interrupt_) interrupt_();
}

void Loop::Stop() {
  std::thread thread;
  {
    Lock lock(mutex_);
    // The handler may start another loop before it returns.
    while (true) {
      AskToEnd();
      if (running_ == std::this_thread::get_id()) return;
      if (ended_run_ == run_) break;
      changed_.wait(lock.native());
    }
    thread = std::move(thread_);
  }
  if (thread.joinable()) thread.join();
}

}  // namespace berth
