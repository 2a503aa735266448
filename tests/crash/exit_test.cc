// The thread of Start inside a host that exits, ends threads and handles signals as it likes.
#include <gtest/gtest.h>
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <filesystem>
#include <thread>

#include "tests/crash/site.h"

namespace berth::test {
namespace {

class HostProcess : public testing::Test {
 protected:
  // Each story runs in a new process, which has none of this one's threads and statics.
  void SetUp() override { GTEST_FLAG_SET(death_test_style, "threadsafe"); }
};

// Each pod that is bound is deleted at once, so the Deployment keeps the thread busy with parsing and committing.
[[noreturn]] void ExitWhileBusy(const std::string& directory, int turns) {
  static std::atomic<int> handled = 0;
  static Scheduler* const scheduler =
      Must(Scheduler::Open(
               {.directory = directory, .mode = directory.empty() ? OpenMode::kInMemory : OpenMode::kCreateIfMissing}))
          .release();
  Must(scheduler->Apply(NodeOf("n1", 4) + R"(--- {apiVersion: apps/v1, kind: Deployment, metadata: {name: web},
      spec: {replicas: 3, selector: {matchLabels: {a: b}},
      template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}})"));
  Must(scheduler->Start([](const absl::StatusOr<std::vector<Effect>>& effects) {
    ++handled;
    for (const Effect& effect : effects.value_or(std::vector<Effect>())) {
      scheduler->List({}).IgnoreError();
      scheduler->Delete(effect.pod).IgnoreError();
    }
  }));
  while (handled < turns) std::this_thread::yield();
  std::exit(0);
}

TEST_F(HostProcess, MayExitWithoutClosingWhileTheThreadIsBusy) {
#ifdef BERTH_SANITIZED
  constexpr int kRuns = 2;
#else
  constexpr int kRuns = 20;
#endif
  for (int run = 0; run < kRuns; ++run) {
    const auto directory_of = [&](pid_t test) { return Cat(testing::TempDir(), "berth-exit-", test); };
    const bool on_disk = run % 2 == 0;
    EXPECT_EXIT(ExitWhileBusy(on_disk ? directory_of(getppid()) : "", 1 + run / 4), testing::ExitedWithCode(0), "");
    if (!on_disk || !std::filesystem::exists(directory_of(getpid()))) continue;
    EXPECT_EQ(Must(Must(Scheduler::Open({.directory = directory_of(getpid())}))->Check()).size(), 0);
    std::filesystem::remove_all(directory_of(getpid()));
  }
}

// Runs `in_handler` on the thread, and `meanwhile` on this one. Exits with 0 if the scheduler then works and closes.
[[noreturn]] void ExitAfter(void (*in_handler)(), void (*meanwhile)()) {
  std::unique_ptr<Scheduler> scheduler = Must(Scheduler::Open({.mode = OpenMode::kInMemory}));
  Must(scheduler->Apply(NodeOf("n1", 4) + PodOf("web", 1)));
  std::atomic<bool> called = false;
  Must(scheduler->Start([&](const absl::StatusOr<std::vector<Effect>>&) {
    called = true;
    in_handler();
  }));
  while (!called) std::this_thread::yield();
  meanwhile();
  scheduler->Stop();
  const bool kept_the_bind = Must(scheduler->OpenEffects()).size() == 1;
  scheduler.reset();
  std::exit(kept_the_bind ? 0 : 1);
}

// Python does this to a thread that calls back while the interpreter shuts down.
TEST_F(HostProcess, MayEndTheThreadFromTheHandler) {
  EXPECT_EXIT(ExitAfter([] { pthread_exit(nullptr); }, [] {}), testing::ExitedWithCode(0), "");
}

// If the thread took the signal, that would end the process.
void BlockRaiseAndAwaitSignal() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  kill(getpid(), SIGTERM);
  int received = 0;
  sigwait(&signals, &received);
}

TEST_F(HostProcess, KeepsASignalThatItBlocksAfterStart) {
  EXPECT_EXIT(ExitAfter([] {}, BlockRaiseAndAwaitSignal), testing::ExitedWithCode(0), "");
}

}  // namespace
}  // namespace berth::test
