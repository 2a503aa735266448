// What it costs for a pod to end and the next to take its room, with 50,000 pods waiting: in no queue, and in 1,000.
#include <benchmark/benchmark.h>

#include <deque>

#include "tests/bench/harness.h"

namespace berth::bench {
namespace {

constexpr int kNodes = 500;
constexpr int kCpusOfPod = 8;
constexpr int kRunning = kNodes * 32 / kCpusOfPod;
constexpr int kWaiting = 50'000;
constexpr int kTeams = 1000;

enum Sharing {
  kNoQueues,
  // The nodes are full, and the queues share them by weight.
  kWeights,
  // Every queue is at its limit, and half of the site is free.
  kLimits,
  // Ten departments of a hundred teams each, with nominal amounts.
  kTree,
};

std::string Queue(const std::string& name, const std::string& spec) {
  return absl::StrFormat(
      R"({"apiVersion":"scheduling.volcano.sh/v1beta1","kind":"Queue","metadata":{"name":"%s"},"spec":{%s}})"
      "\n",
      name, spec);
}

std::string Queues(Sharing sharing) {
  std::string text;
  for (int i = 0; i < 10 && sharing == kTree; ++i) text += Queue(absl::StrFormat("department-%d", i), "");
  for (int i = 0; i < kTeams && sharing != kNoQueues; ++i) {
    std::string spec = absl::StrFormat(R"("weight":%d)", 1 + i % 4);
    if (sharing == kLimits) spec += R"(,"capability":{"cpu":"8"})";
    if (sharing == kTree) spec += absl::StrFormat(R"(,"parent":"department-%d","deserved":{"cpu":"8"})", i % 10);
    text += Queue(absl::StrFormat("team-%d", i), spec);
  }
  return text;
}

// It names its queue in every case, so that the pods are the same.
std::string TeamPod(int index) {
  return absl::StrFormat(
      R"({"apiVersion":"v1","kind":"Pod","metadata":{"name":"pod-%d","annotations":{"scheduling.volcano.sh/queue-name":)"
      R"("team-%d"}},"spec":{"containers":[{"name":"main","image":"app:1","resources":{"requests":{"cpu":"%d","memory":"1Gi"}}}]}})"
      "\n",
      index, index % kTeams, kCpusOfPod);
}

// Confirms the binds of one step, and notes their pods.
size_t Start(Scheduler& scheduler, std::deque<ObjectRef>& running) {
  const StepResult step = Must(scheduler.Step());
  Batch batch;
  for (const Effect& effect : step.effects) {
    if (effect.type != EffectType::kBind) Must(absl::InternalError("a pod was evicted"));
    running.push_back(effect.pod);
    batch.Settle(effect.id, Outcome::kDone);
  }
  Must(scheduler.Commit(std::move(batch)));
  return step.effects.size();
}

// In memory, no sync hides what deciding costs.
void NextPodTakesTheRoom(benchmark::State& state) {
  const Directory directory;
  const std::unique_ptr<Scheduler> scheduler =
      state.range(1) != 0 ? directory.Open() : Must(Scheduler::Open({.mode = OpenMode::kInMemory}));
  std::string objects = Nodes(kNodes) + Queues(static_cast<Sharing>(state.range(0)));
  for (int i = 0; i < kRunning + kWaiting; ++i) objects += TeamPod(i);
  Must(scheduler->Apply(objects));
  std::deque<ObjectRef> running;
  while (Start(*scheduler, running) > 0) {
  }
  while (state.KeepRunning()) {
    Must(scheduler->Delete(running.front()));
    running.pop_front();
    if (Start(*scheduler, running) != 1) Must(absl::InternalError("not one pod took the room"));
  }
}

BENCHMARK(NextPodTakesTheRoom)
    ->ArgNames({"sharing", "on_disk"})
    ->ArgsProduct({{kNoQueues, kWeights, kLimits, kTree}, {0, 1}})
    ->Iterations(2000)
    ->UseRealTime()
    ->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace berth::bench
