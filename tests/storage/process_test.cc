// The store inside a host's process: its memory, its threads, its signals and its exit.
#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <functional>
#include <new>
#include <thread>

#include "tests/storage/model.h"

// A database that an exception has broken is leaked on purpose, and a sanitizer brings its own allocator and threads.
#ifndef BERTH_SANITIZED

namespace {
// Counts the allocations of at least `smallest_counted` bytes. When it has reached zero, they all fail.
std::atomic<int64_t> allocations_left = -1;
// RocksDB's destructors and its timer thread make small allocations, and nothing can contain a failure there. So where
// those run, only large ones are the first to fail.
constexpr size_t kLargeAllocation = 16384;
thread_local size_t smallest_counted = kLargeAllocation;
}  // namespace

[[gnu::noinline]] void* operator new(size_t size) {
  if (size >= smallest_counted) {
    int64_t left = allocations_left;
    while (left > 0 && !allocations_left.compare_exchange_weak(left, left - 1)) {
    }
    if (left == 0) throw std::bad_alloc();
  }
  void* const memory = std::malloc(std::max<size_t>(size, 1));
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, size_t) noexcept { std::free(memory); }

namespace berth::storage {
namespace {

// Runs `story` in a new process, which must then exit with 0. What it leaks or leaves running ends with it.
void ExpectInOwnProcess(const std::function<void()>& story) {
  GTEST_FLAG_SET(death_test_style, "threadsafe");
  EXPECT_EXIT(
      {
        story();
        for (int i = 0; i < ::testing::UnitTest::GetInstance()->current_test_info()->result()->total_part_count();
             ++i) {
          std::cerr << ::testing::UnitTest::GetInstance()->current_test_info()->result()->GetTestPartResult(i);
        }
        std::exit(::testing::Test::HasFailure() ? 1 : 0);
      },
      ::testing::ExitedWithCode(0), "");
}

// Fails allocations from the n-th on, for each n, while `batches` are committed and the store is closed. Returns how
// many there were.
int RunOutOfMemoryEverywhere(const std::vector<RecordBatch>& batches, bool already_writing) {
  const Scratch start;
  Contents first;
  EXPECT_EQ(CommitTo(start.options(), {One(Family::kPods, "a", "1")}, first), absl::OkStatus());
  for (int count = 0; !::testing::Test::HasFailure(); ++count) {
    const Scratch scratch;
    std::filesystem::copy(start.path(), scratch.path());
    auto store = OpenStore(scratch.options()).value();
    if (already_writing) {
      EXPECT_EQ(store->Commit(One(Family::kPods, "a", "1")), absl::OkStatus());
    }
    size_t acknowledged = 0;
    absl::Status status;
    allocations_left = count;
    while (acknowledged < batches.size() && (status = store->Commit(batches[acknowledged])).ok()) ++acknowledged;
    const size_t smallest_before = smallest_counted;
    if (allocations_left != 0) smallest_counted = kLargeAllocation;
    store.reset();
    const bool ran_out = allocations_left.exchange(-1) == 0;
    smallest_counted = smallest_before;

    EXPECT_TRUE(status.ok() || status.message().find("out of memory") != std::string::npos) << count << ": " << status;
    Contents expected = first;
    for (size_t i = 0; i < acknowledged; ++i) expected = After(std::move(expected), batches[i]);
    const auto reopened = OpenStore(scratch.options());
    EXPECT_EQ(reopened.status(), absl::OkStatus()) << count;
    const Contents found = ReadAll(*reopened.value()).value();
    EXPECT_TRUE(found == expected || (!status.ok() && found == After(expected, batches[acknowledged]))) << count;
    if (!ran_out) return count;
  }
  return 0;
}

TEST(NoMemory, InACommitIsAnErrorAndThenACleanClose) {
  ExpectInOwnProcess([] {
    smallest_counted = 0;
    RecordBatch batch = One(Family::kPods, "b", std::string(100000, 'x'));
    batch.Put(Family::kEffects, "1", "bind");
    EXPECT_GT(RunOutOfMemoryEverywhere({batch}, /*already_writing=*/true), 10);
  });
}

TEST(NoMemory, InAFlushOrWhileOpeningIsAnErrorAndThenACleanClose) {
  ExpectInOwnProcess([] {
    std::vector<RecordBatch> batches = EnoughToFlush();
    batches.push_back(One(Family::kPods, "b", "2"));
    std::ranges::copy(EnoughToFlush(), std::back_inserter(batches));
    EXPECT_GT(RunOutOfMemoryEverywhere(batches, /*already_writing=*/false), 20);
  });
}

// No thread can start while its stack must be larger than the address space.
void SetDefaultStackSize(size_t size) {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, size);
  ASSERT_EQ(pthread_setattr_default_np(&attributes), 0);
  pthread_attr_destroy(&attributes);
}

TEST(NoThread, IsAnErrorAndTheNextOpenWorks) {
  ExpectInOwnProcess([] {
    const Scratch scratch;
    Contents model;
    std::vector<RecordBatch> batches = EnoughToFlush();
    batches.insert(batches.end(), 2, One(Family::kPods, "a", "1"));
    // The first attempt lacks the thread of RocksDB's timers. A later one gets as far as a flush.
    for (int attempt = 0; attempt < 2; ++attempt) {
      SetDefaultStackSize(std::numeric_limits<size_t>::max() / 4 + 1);
      EXPECT_THAT(CommitTo(scratch.options(), batches, model).ToString(), HasSubstr("cannot start a thread"));
      SetDefaultStackSize(1 << 20);
      ASSERT_OK(CommitTo(scratch.options(), batches, model));
    }
    EXPECT_TRUE(ReadAll(*OpenStore(scratch.options()).value()).value() == model);
  });
}

TEST(HostProcess, TheStoresThreadsTakeNoSignal) {
  ExpectInOwnProcess([] {
    const Scratch scratch;
    const auto store = OpenStore(scratch.options()).value();
    for (int turn = 0; turn < 3; ++turn) {
      for (const RecordBatch& batch : EnoughToFlush()) ASSERT_OK(store->Commit(batch));
    }
    // If any thread still takes it, it ends the process.
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals, nullptr);
    kill(getpid(), SIGTERM);
    int received = 0;
    sigwait(&signals, &received);
    EXPECT_EQ(received, SIGTERM);
  });
}

TEST(HostProcess, ExitKeepsOtherThreadsOutOfRocksDb) {
  ExpectInOwnProcess([] {
    static std::atomic<int> commits = 0;
    static std::atomic<bool> refused = false;
    static const Scratch scratch;
    // Registered before the store is first used, so it runs after the store's own handler and before RocksDB's statics
    // are destroyed. By then the other thread must have been shut out.
    std::atexit([] {
      const int before = commits;
      while (!refused && commits < before + 3) std::this_thread::yield();
      if (!refused) _exit(1);
    });
    std::thread([store = OpenStore(scratch.options()).value()] {
      absl::Status status;
      while ((status = store->Commit(One(Family::kPods, "a", std::string(400000, 'x')))).ok()) ++commits;
      refused = status.message().find("exiting") != std::string::npos;
      if (!refused) _exit(2);
    }).detach();
    while (commits < 10) std::this_thread::yield();
  });
}

}  // namespace
}  // namespace berth::storage

#endif
