// On 5,000 nodes and 150,000 bound pods: from Open to the first decision after a kill, one pod at a time, and a dry
// run.
// It forks before it has a thread, so it is a program of its own.
#include <benchmark/benchmark.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <csignal>
#include <thread>

#include "tests/bench/harness.h"

namespace {

using Clock = std::chrono::steady_clock;

thread_local Clock::duration time_in_syncs;

int TimedSync(int call, int file) {
  const Clock::time_point start = Clock::now();
  const auto result = static_cast<int>(syscall(call, file));
  time_in_syncs += Clock::now() - start;
  return result;
}

}  // namespace

// RocksDB calls these in place of the C library's, so that each pod's own syncs can be timed.
extern "C" int fsync(int fd) { return TimedSync(SYS_fsync, fd); }
extern "C" int fdatasync(int fildes) { return TimedSync(SYS_fdatasync, fildes); }

namespace berth::bench {
namespace {

constexpr int kNodes = 5000;
constexpr int kPods = 150'000;
// Thirty replicas of each.
constexpr int kApps = 5000;
constexpr int kSamples = 2000;

double Microseconds(Clock::duration duration) { return std::chrono::duration<double, std::micro>(duration).count(); }

double Percentile(std::vector<double> samples, size_t percent) {
  std::ranges::sort(samples);
  return samples[samples.size() * percent / 100];
}

void FillAndGetKilled(const Directory& directory) {
  const pid_t child = fork();
  if (child != 0) {
    waitpid(child, nullptr, 0);
    return;
  }
  const std::unique_ptr<Scheduler> scheduler = directory.Open();
  Must(scheduler->Apply(Nodes(kNodes)));
  for (int first = 0; first < kPods; first += 5000) {
    std::string pods;
    for (int i = first; i < first + 5000; ++i) pods += Pod(i, i % kApps);
    Must(scheduler->Apply(pods));
    StepAndConfirm(*scheduler);
  }
  Must(scheduler->Apply(Pod(kPods, 0)));
  raise(SIGKILL);
}

void TimeSinglePods(benchmark::State& state, Scheduler& scheduler) {
  std::vector<double> whole;
  std::vector<double> syncs;
  std::vector<double> rest;
  for (int i = 1; i <= kSamples; ++i) {
    const std::string pod = Pod(kPods + i, i);
    time_in_syncs = {};
    const Clock::time_point start = Clock::now();
    Must(scheduler.Apply(pod));
    const StepResult step = Must(scheduler.Step());
    whole.push_back(Microseconds(Clock::now() - start));
    syncs.push_back(Microseconds(time_in_syncs));
    rest.push_back(whole.back() - syncs.back());
    Must(scheduler.Settle(step.effects.at(0).id, Outcome::kDone));
  }
  for (const size_t percent : {50, 99}) {
    state.counters[absl::StrFormat("p%d_us", percent)] = Percentile(whole, percent);
    state.counters[absl::StrFormat("p%d_syncs_us", percent)] = Percentile(syncs, percent);
    state.counters[absl::StrFormat("p%d_rest_us", percent)] = Percentile(rest, percent);
  }
}

// And the longest that a call of the host waits meanwhile.
void TimeDryRun(benchmark::State& state, const Scheduler& scheduler) {
  std::atomic<bool> made = false;
  Clock::duration longest{};
  std::thread host([&] {
    for (; !made; std::this_thread::sleep_for(std::chrono::milliseconds(1))) {
      const Clock::time_point start = Clock::now();
      Must(scheduler.OpenEffects());
      longest = std::max(longest, Clock::now() - start);
    }
  });
  const Clock::time_point start = Clock::now();
  const std::unique_ptr<Scheduler> dry_run = Must(scheduler.Fork());
  state.counters["fork_ms"] = Microseconds(Clock::now() - start) / 1000;
  made = true;
  host.join();
  state.counters["longest_wait_in_fork_us"] = Microseconds(longest);
}

void OpenToFirstDecision(benchmark::State& state) {
  const Directory directory;
  FillAndGetKilled(directory);
  std::unique_ptr<Scheduler> scheduler;
  while (state.KeepRunning()) {
    scheduler = directory.Open();
    if (Must(scheduler->Step()).effects.size() != 1) return state.SkipWithError("the pending pod was not placed");
  }
  state.counters["pods"] = static_cast<double>(scheduler->metrics().pods);
  state.counters["peak_mib"] = MemoryMib("VmHWM:");
  state.counters["disk_mib"] = directory.Mib();
  TimeSinglePods(state, *scheduler);
  TimeDryRun(state, *scheduler);
}
BENCHMARK(OpenToFirstDecision)->Iterations(1)->UseRealTime()->Unit(benchmark::kMillisecond);

}  // namespace
}  // namespace berth::bench
