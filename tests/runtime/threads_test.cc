// The loop thread, and calls from everywhere at once. A fault shows as a hang, or under the thread sanitizer.
#include <atomic>
#include <condition_variable>
#include <mutex>
#include <set>
#include <thread>

#include "tests/runtime/fixtures.h"
#include "tests/support/faulty_disk.h"

namespace berth::test {
namespace {

using Offer = absl::StatusOr<std::vector<Effect>>;

class Counter {
 public:
  void Add(size_t amount = 1) {
    const std::lock_guard lock(mutex_);
    count_ += amount;
    changed_.notify_all();
  }
  void WaitFor(size_t count) {
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return count_ >= count; });
  }
  size_t count() {
    const std::lock_guard lock(mutex_);
    return count_;
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  size_t count_ = 0;
};

Scheduler::Handler Confirming(Scheduler& scheduler, Counter& confirmed) {
  return [&](const Offer& effects) {
    for (const Effect& effect : Must(effects)) {
      EXPECT_EQ(Must(scheduler.GetPodStatus(effect.pod)).state, PodState::kAssumed);
      EXPECT_TRUE(Must(scheduler.Settle(effect.id, Outcome::kDone)));
      confirmed.Add();
    }
  };
}

TEST(Loop, SchedulesWhatWasThereAndWhatComesUntilItIsStopped) {
  Counter confirmed;
  const auto scheduler = WithOneNode();
  scheduler->Stop();
  Must(scheduler->Apply(PodManifest("a")));
  Must(scheduler->Start(Confirming(*scheduler, confirmed)));
  EXPECT_EQ(scheduler->Start(Confirming(*scheduler, confirmed)).code(), Code::kFailedPrecondition);
  confirmed.WaitFor(1);
  Must(scheduler->Apply(PodManifest("b")));
  confirmed.WaitFor(2);

  scheduler->Stop();
  scheduler->Stop();
  Must(scheduler->Apply(PodManifest("c")));
  EXPECT_EQ(ShowPods(*scheduler), "a bound n1\nb bound n1\nc active\n");
  Must(scheduler->Start(Confirming(*scheduler, confirmed)));
  confirmed.WaitFor(3);
}

TEST(Loop, WakesItselfForATimer) {
  Counter offers;
  const auto scheduler = WithOneNode({.assumed_ttl = std::chrono::milliseconds(5)});
  Must(scheduler->Apply(NodeManifest("n1", 1) + "\n---\n" + PodManifest("a") + "\n---\n" + PodManifest("b")));
  Must(scheduler->Start([&](const Offer& effects) {
    if (Must(effects).at(0).pod.name == "a") Must(scheduler->Settle(effects->at(0).id, Outcome::kSent));
    offers.Add();
  }));
  offers.WaitFor(2);
  scheduler->Stop();
  EXPECT_EQ(ShowEffects(*scheduler), "bind b n1\n");
}

TEST(Loop, WakesItselfForACronJob) {
  Counter confirmed;
  // A wall clock on which the first midnight is at hand.
  const auto start = std::chrono::steady_clock::now();
  const auto scheduler = WithOneNode({.clock = [start] {
    const auto now = std::chrono::steady_clock::now();
    const std::chrono::system_clock::time_point first(std::chrono::days(20'000) - std::chrono::milliseconds(200));
    return Time{first + (now - start), now};
  }});
  Must(scheduler->Apply(
      "{apiVersion: batch/v1, kind: CronJob, metadata: {name: tick, creationTimestamp: '2024-10-03T12:00:00Z'}, "
      "spec: {schedule: '@daily', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, "
      "containers: [{name: c, image: i}]}}}}}}"));
  Must(scheduler->Start(Confirming(*scheduler, confirmed)));
  confirmed.WaitFor(1);
  scheduler->Stop();
  EXPECT_THAT(ShowPods(*scheduler), testing::StartsWith("tick-28800000-"));
}

TEST(Loop, TheHandlerMayStopItAndStartAnother) {
  Counter confirmed;
  const auto scheduler = WithOneNode();
  Must(scheduler->Apply(PodManifest("a")));
  Must(scheduler->Start([&](const Offer&) {
    scheduler->Stop();
    Must(scheduler->Start([](const Offer&) { ADD_FAILURE() << "this loop was stopped before its turn"; }));
    scheduler->Stop();
    Must(scheduler->Apply(PodManifest("b")));
    Must(scheduler->Start(Confirming(*scheduler, confirmed)));
  }));
  confirmed.WaitFor(1);
  scheduler->Stop();
  EXPECT_EQ(ShowPods(*scheduler), "a assumed n1\nb bound n1\n");
}

TEST(Loop, EveryStopWaitsForTheHandler) {
  Counter entered;
  std::atomic<bool> returned = false;
  const auto scheduler = WithOneNode();
  Must(scheduler->Apply(PodManifest("a")));
  Must(scheduler->Start([&](const Offer&) {
    entered.Add();
    // Only gives a Stop that does not wait the time to show it.
    std::this_thread::sleep_for(std::chrono::milliseconds(50));
    returned = true;
  }));
  entered.WaitFor(1);
  const auto stop = [&] {
    scheduler->Stop();
    EXPECT_TRUE(returned);
  };
  const std::jthread one(stop);
  const std::jthread another(stop);
}

TEST(Loop, OutlivesAHandlerThatThrows) {
  Counter errors;
  const auto scheduler = WithOneNode({.log = [&](LogLevel level, auto) { errors.Add(level == LogLevel::kError); }});
  Must(scheduler->Start([](const Offer&) { throw std::runtime_error("careless"); }));
  for (size_t pods = 1; pods <= 2; ++pods) {
    Must(scheduler->Apply(PodManifest(Cat("p", pods))));
    errors.WaitFor(pods);
  }
  EXPECT_EQ(ShowEffects(*scheduler), "bind p1 n1\nbind p2 n1\n");
}

TEST(Loop, AFailedWriteIsTheHandlersLastCallEvenIfAnotherThreadMadeIt) {
  FaultyDisk disk;
  Counter calls;
  const auto scheduler = Must(OpenOn(disk.file_system(), {}));
  Must(scheduler->Start([&](const Offer& effects) {
    EXPECT_EQ(effects.status().code(), Code::kResourceExhausted);
    calls.Add();
  }));
  disk.FailNow(FaultyDisk::Fault::kNoSpace);
  EXPECT_FALSE(scheduler->Apply(PodManifest("a")).ok());
  calls.WaitFor(1);
  scheduler->Stop();
  EXPECT_EQ(calls.count(), 1);
}

TEST(Threads, CallsFromEverywhereGiveEachPodOneBind) {
  constexpr int kThreads = 4;
  constexpr int kPodsEach = 50;
  Counter confirmed;
  const auto scheduler = WithOneNode();
  const Scheduler::Handler confirm = Confirming(*scheduler, confirmed);
  Must(scheduler->Start(confirm));
  const auto work = [&](int thread) {
    const std::string node = Cat("node", thread);
    Must(scheduler->Apply(NodeManifest(node)));
    for (int i = 0; i < kPodsEach; ++i) {
      const std::string name = Cat("p", thread, "-", i);
      Must(scheduler->Apply(PodManifest(name)));
      Must(scheduler->Cordon(node, i % 2 == 0));
      if (i % 3 == 0) confirm(Must(scheduler->Step()).effects);
      EXPECT_NE(Must(scheduler->Explain(PodNamed(name))).node, "");
      EXPECT_GT(scheduler->metrics().pods, i);
      if (i % 10 == 0) ShowEverything(*scheduler);
    }
  };
  std::vector<std::jthread> threads(kThreads);
  for (int i = 0; i < kThreads; ++i) threads[i] = std::jthread(work, i);
  threads.clear();
  confirmed.WaitFor(kThreads * kPodsEach);
  scheduler->Stop();
  EXPECT_EQ(confirmed.count(), kThreads * kPodsEach);
  EXPECT_EQ(scheduler->metrics().attempts_scheduled, kThreads * kPodsEach);
  EXPECT_THAT(Must(scheduler->Check()), testing::IsEmpty());
}

TEST(Threads, StartAndStopMayRace) {
  Counter confirmed;
  const auto scheduler = WithOneNode();
  const auto toggle = [&](int thread) {
    for (int i = 0; i < 30; ++i) {
      Must(scheduler->Apply(PodManifest(Cat("p", thread, "-", i))));
      scheduler->Start(Confirming(*scheduler, confirmed)).IgnoreError();
      scheduler->Stop();
    }
  };
  {
    const std::jthread one(toggle, 1);
    const std::jthread another(toggle, 2);
  }
  Must(scheduler->Start(Confirming(*scheduler, confirmed)));
  confirmed.WaitFor(60);
  EXPECT_EQ(ShowEffects(*scheduler), "");
}

TEST(Threads, ABindingExtenderRunsWithoutTheLock) {
  std::unique_ptr<Scheduler> scheduler;
  scheduler = WithOneNode({.extenders = {{.bind = [&](const Effect& effect, std::string&) {
                             std::thread([&] { Must(scheduler->Get(effect.pod)); }).join();
                             return Outcome::kDone;
                           }}}});
  Must(scheduler->Apply(PodManifest("a")));
  Must(scheduler->Step());
  EXPECT_EQ(ShowPods(*scheduler), "a bound n1\n");
}

TEST(Threads, SchedulersInOneProcessShareNothing) {
  const auto run = [](int pods) {
    FaultyDisk disk;
    Counter confirmed;
    const auto scheduler = Must(OpenOn(disk.file_system(), {}));
    Must(scheduler->Start(Confirming(*scheduler, confirmed)));
    Must(scheduler->Apply(NodeManifest("n1", pods)));
    for (int i = 0; i < 30; ++i) Must(scheduler->Apply(PodManifest(Cat("p", i))));
    confirmed.WaitFor(pods);
    scheduler->Stop();
    EXPECT_EQ(ShowUsage(*scheduler, "pods"), Cat("n1 ", pods, " of ", pods, "\n"));
  };
  const std::jthread small(run, 5);
  const std::jthread medium(run, 10);
  const std::jthread large(run, 20);
}

}  // namespace
}  // namespace berth::test
