// Reading manifests, distinct selectors, churn and idling, each on a real store. For memory figures, run one at a time.
#include <benchmark/benchmark.h>
#include <sys/resource.h>

#include <thread>

#include "schema/json/json.h"
#include "tests/bench/harness.h"

namespace berth::bench {
namespace {

// With the environment, mounts and probes that make a real pod some kilobytes long.
std::string FullPod(int index) {
  schema::Json pod = Must(schema::Json::Parse(Pod(index, index % 100)));
  schema::Json& container = pod["spec"]["containers"].items()[0];
  for (int i = 0; i < 20; ++i) {
    container["env"].Append(
        schema::Json::Object({{"name", absl::StrFormat("SETTING_NUMBER_%d", i)},
                              {"value", absl::StrFormat("service-%d.example:%d", i, 8000 + index % 997)}}));
  }
  for (const char* name : {"configuration", "certificates", "scratch", "token"}) {
    container["volumeMounts"].Append(
        schema::Json::Object({{"name", name}, {"mountPath", std::string("/var/run/") + name}}));
    pod["spec"]["volumes"].Append(schema::Json::Object({{"name", name}}))["configMap"]["name"] = name;
  }
  for (const char* probe : {"livenessProbe", "readinessProbe"}) {
    container[probe] = Must(schema::Json::Parse(R"({"httpGet":{"path":"/healthz","port":8080},"periodSeconds":10})"));
  }
  return pod.ToJson() + "\n";
}

void ReadAndStore(benchmark::State& state) {
  const bool yaml = state.range(0) != 0;
  const bool full = state.range(1) != 0;
  constexpr int kPods = 10'000;
  std::string text;
  for (int i = 0; i < kPods; ++i) {
    const std::string pod = full ? FullPod(i) : Pod(i, i % 100);
    text += yaml ? "---\n" + Must(schema::Json::Parse(pod)).ToYaml() : pod;
  }
  const Directory directory;
  const std::unique_ptr<Scheduler> scheduler = directory.Open();
  while (state.KeepRunning()) Must(scheduler->Apply(text));
  state.SetBytesProcessed(static_cast<int64_t>(text.size()));
  state.counters["bytes_each"] = static_cast<double>(text.size()) / kPods;
}
BENCHMARK(ReadAndStore)->ArgNames({"yaml", "full"})->ArgsProduct({{0, 1}, {0, 1}})->Iterations(1)->UseRealTime();

// 10,000 pods on 5,000 nodes. With the argument, no two have the same node selector or the same pod selector.
void Selectors(benchmark::State& state) {
  constexpr int kPods = 10'000;
  std::string pods;
  for (int i = 0; i < kPods; ++i) {
    const std::string rules = absl::StrFormat(
        R"("affinity":{"nodeAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":{"nodeSelectorTerms":[)"
        R"({"matchExpressions":[{"key":"rack","operator":"NotIn","values":["rack-%d","rack-%d"]}]}]}},)"
        R"("podAntiAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[)"
        R"({"topologyKey":"kubernetes.io/hostname","labelSelector":{"matchLabels":{"app":"app-%d"}}}]}},)",
        i % 100, 100 + i / 100, (i + 1) % kPods);
    pods += Pod(i, i, state.range(0) != 0 ? rules : "");
  }
  const Directory directory;
  const std::unique_ptr<Scheduler> scheduler = directory.Open();
  Must(scheduler->Apply(Nodes(5000) + pods));
  const uint64_t applied = scheduler->metrics().bytes_written;
  while (state.KeepRunning()) state.SetItemsProcessed(static_cast<int64_t>(StepAndConfirm(*scheduler)));
  state.counters["bytes_written_each"] = static_cast<double>(scheduler->metrics().bytes_written - applied) / kPods;
}
BENCHMARK(Selectors)
    ->ArgName("distinct")
    ->DenseRange(0, 1)
    ->Iterations(1)
    ->UseRealTime()
    ->Unit(benchmark::kMillisecond);

// That many pods on 5,000 nodes, a hundred to an app. They arrive a thousand at a time, so that the peak of memory is
// the scheduler's and not a batch's.
void Pods(benchmark::State& state) {
  const int count = static_cast<int>(state.range(0));
  const Directory directory;
  const std::unique_ptr<Scheduler> scheduler = directory.Open();
  Must(scheduler->Apply(Nodes(5000)));
  for (int first = 0; first < count; first += 1000) {
    std::string pods;
    for (int i = first; i < first + 1000; ++i) pods += Pod(i, i / 100);
    Must(scheduler->Apply(pods));
  }
  while (state.KeepRunning()) state.SetItemsProcessed(static_cast<int64_t>(StepAndConfirm(*scheduler)));
  state.counters["peak_mib"] = MemoryMib("VmHWM:");
}
BENCHMARK(Pods)->Arg(10'000)->Arg(100'000)->Iterations(1)->UseRealTime()->Unit(benchmark::kMillisecond);

// A million pods, a thousand at a time, each with a name, label and selector that no other has.
void Churn(benchmark::State& state) {
  constexpr int kRound = 1000;
  const Directory directory;
  const std::unique_ptr<Scheduler> scheduler = directory.Open();
  Must(scheduler->Apply(Nodes(100)));
  for (int first = 0; state.KeepRunningBatch(kRound); first += kRound) {
    std::string pods;
    Batch deletions;
    for (int i = first; i < first + kRound; ++i) {
      pods += Pod(
          i, i,
          absl::StrFormat(R"("topologySpreadConstraints":[{"maxSkew":1,"topologyKey":"rack",)"
                          R"("whenUnsatisfiable":"DoNotSchedule","labelSelector":{"matchLabels":{"app":"app-%d"}}}],)",
                          i));
      deletions.Delete({"Pod", "default", absl::StrFormat("pod-%d", i)});
    }
    Must(scheduler->Apply(pods));
    if (StepAndConfirm(*scheduler) != kRound) return state.SkipWithError("a pod was not placed");
    Must(scheduler->Commit(std::move(deletions)));
    if (const int done = first + kRound; done % 250'000 == 0) {
      state.counters[absl::StrFormat("rss_mib_at_%04dk", done / 1000)] = MemoryMib("VmRSS:");
      state.counters[absl::StrFormat("disk_mib_at_%04dk", done / 1000)] = directory.Mib();
    }
  }
}
BENCHMARK(Churn)->Iterations(1'000'000)->UseRealTime()->Unit(benchmark::kMicrosecond);

// A started scheduler with 100 unschedulable pods: 1,000 heartbeats, and then 20 seconds of nothing.
void Idle(benchmark::State& state) {
  const Directory directory;
  const std::unique_ptr<Scheduler> scheduler = directory.Open();
  const auto heartbeat = [](int second) {
    return Node(
        0, absl::StrFormat(
               R"("conditions":[{"type":"Ready","status":"True","lastHeartbeatTime":"2026-01-01T00:%02d:%02dZ"}],)",
               second / 60, second % 60));
  };
  std::string objects = heartbeat(0);
  for (int i = 0; i < 100; ++i) objects += Pod(i, i, R"("nodeSelector":{"rack":"none"},)");
  Must(scheduler->Apply(objects));
  Must(scheduler->Step());
  const Metrics before = scheduler->metrics();
  Must(scheduler->Start([](const absl::StatusOr<std::vector<Effect>>& effects) { Must(effects.status()); }));
  for (int second = 1; state.KeepRunning(); ++second) Must(scheduler->Apply(heartbeat(second)));

  rusage start{};
  rusage end{};
  getrusage(RUSAGE_SELF, &start);
  std::this_thread::sleep_for(std::chrono::seconds(20));
  getrusage(RUSAGE_SELF, &end);
  state.counters["bytes_written"] = static_cast<double>(scheduler->metrics().bytes_written - before.bytes_written);
  state.counters["pods_woken"] = static_cast<double>(scheduler->metrics().pods_woken - before.pods_woken);
  // Less this thread's own sleep.
  state.counters["thread_wake_ups"] = static_cast<double>(end.ru_nvcsw - start.ru_nvcsw - 1);
}
BENCHMARK(Idle)->Iterations(1000)->Unit(benchmark::kMicrosecond);

}  // namespace
}  // namespace berth::bench
