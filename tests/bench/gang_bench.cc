// What a pod costs in a gang, against the same pod without one: stepping and settling, on a real store.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "tests/bench/harness.h"

namespace berth::bench {
namespace {

constexpr int kNodes = 5000;
constexpr int kPods = 9000;
constexpr int kRounds = 7;

struct Dialect {
  const char* api_version;
  const char* label;
};

// Without a dialect the label is an ordinary one, so that pods are alike in the same runs either way.
std::string Manifests(int size, const Dialect* dialect) {
  std::string text = Nodes(kNodes);
  for (int i = 0; i < kPods; ++i) {
    if (dialect != nullptr && i % size == 0) {
      text += absl::StrFormat(
          R"({"apiVersion":"%s","kind":"PodGroup","metadata":{"name":"job-%d"},"spec":{"minMember":%d}})",
          dialect->api_version, i / size, size);
    }
    text += absl::StrFormat(
        R"({"apiVersion":"v1","kind":"Pod","metadata":{"name":"pod-%d","labels":{"%s":"job-%d"}},"spec":{)"
        R"("containers":[{"name":"main","image":"app:1","resources":{"requests":{"cpu":"1","memory":"2Gi"}}}]}})",
        i, dialect != nullptr ? dialect->label : "job", i / size);
  }
  return text;
}

double MicrosecondsEach(const std::string& manifests) {
  const Directory directory;
  const std::unique_ptr<Scheduler> scheduler = directory.Open();
  Must(scheduler->Apply(manifests));
  const auto start = std::chrono::steady_clock::now();
  if (StepAndConfirm(*scheduler) != kPods) Must(absl::InternalError("not every pod was placed"));
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / kPods;
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// The two take turns, so that a change in the machine's pace touches both.
void Gangs(benchmark::State& state, Dialect dialect) {
  const int size = static_cast<int>(state.range(0));
  const std::string without_groups = Manifests(size, nullptr);
  const std::string with_groups = Manifests(size, &dialect);
  std::vector<double> alone;
  std::vector<double> in_gangs;
  while (state.KeepRunning()) {
    alone.push_back(MicrosecondsEach(without_groups));
    state.SetIterationTime(in_gangs.emplace_back(MicrosecondsEach(with_groups)) * kPods / 1e6);
  }
  state.counters["alone_us"] = Median(alone);
  state.counters["in_gangs_us"] = Median(in_gangs);
  state.counters["ratio"] = Median(in_gangs) / Median(alone);
}

// The type of the argument has another name in later releases.
constexpr auto kSizes = [](auto* benchmark) {
  benchmark->ArgName("size")->Arg(3)->Arg(1000)->Iterations(kRounds)->UseManualTime()->Unit(benchmark::kMillisecond);
};
BENCHMARK_CAPTURE(Gangs, plugins, Dialect{"scheduling.x-k8s.io/v1alpha1", "scheduling.x-k8s.io/pod-group"})
    ->Apply(kSizes);
BENCHMARK_CAPTURE(Gangs, naglfar, Dialect{"naglfar.pingcap.com/v1", "naglfar/podgroup"})->Apply(kSizes);

}  // namespace
}  // namespace berth::bench
