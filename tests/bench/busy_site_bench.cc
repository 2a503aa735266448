// What one small change costs on a site that is in use. Each case runs without its burden and with it, on a real store.
#include <absl/strings/str_replace.h>
#include <benchmark/benchmark.h>

#include <span>

#include "tests/bench/harness.h"

namespace berth::bench {
namespace {

constexpr int kNodes = 500;
// Each asks for a quarter of a node.
constexpr int kResidents = 4 * kNodes;
constexpr int kResidentCpus = 8;

// `label` is a member of the labels, and `extra` is further members of the spec.
std::string SizedPod(const std::string& name, int cpus, const std::string& label, const std::string& extra = "") {
  return absl::StrFormat(
      R"({"apiVersion":"v1","kind":"Pod","metadata":{"name":"%s","labels":{%s}},"spec":{%s)"
      R"("containers":[{"name":"main","image":"app:1","resources":{"requests":{"cpu":"%d","memory":"1Gi"}}}]}})"
      "\n",
      name, label, extra, cpus);
}

std::string AppLabel(int app) { return absl::StrFormat(R"("app":"app-%d")", app); }
std::string NameOfPod(int index) { return absl::StrFormat("pod-%d", index); }

// The nodes, filled in order by that many bound pods, two to an app.
std::string Site(int residents) {
  std::string text = Nodes(kNodes);
  for (int i = 0; i < residents; ++i) {
    text += SizedPod(NameOfPod(i), kResidentCpus, AppLabel(i / 2), absl::StrFormat(R"("nodeName":"node-%d",)", i / 4));
  }
  return text;
}

// Confirms effects until there are none, and requires that there were so many.
void Converge(Scheduler& scheduler, size_t expected) {
  size_t effects = 0;
  while (const size_t more = StepAndConfirm(scheduler)) effects += more;
  if (effects != expected) Must(absl::InternalError(absl::StrFormat("%d effects, not %d", effects, expected)));
}

// Times `change`, which is given the number of the iteration, on a store that holds `objects` and has come to rest.
template <typename Change>
void Measure(benchmark::State& state, const std::string& objects, Change change) {
  const Directory directory;
  const std::unique_ptr<Scheduler> scheduler = directory.Open();
  Must(scheduler->Apply(objects));
  Converge(*scheduler, 0);
  const Metrics before = scheduler->metrics();
  for (int i = 0; state.KeepRunning(); ++i) change(*scheduler, i);
  const Metrics after = scheduler->metrics();
  const auto each = [](uint64_t total) {
    return benchmark::Counter(static_cast<double>(total), benchmark::Counter::kAvgIterations);
  };
  state.counters["bytes_written_each"] = each(after.bytes_written - before.bytes_written);
  state.counters["failed_attempts_each"] = each(after.attempts_unschedulable - before.attempts_unschedulable);
}

// On a full site a pod ends and another arrives. One pod takes the room, so the backlog keeps its length.
void Backlog(benchmark::State& state) {
  const int waiting = static_cast<int>(state.range(0));
  const auto newcomer = [](int index) { return SizedPod(NameOfPod(index), kResidentCpus, AppLabel(index / 2)); };
  std::string objects = Site(kResidents);
  for (int i = 0; i < waiting; ++i) objects += newcomer(kResidents + i);
  Measure(state, objects, [&](Scheduler& scheduler, int i) {
    Must(scheduler.Delete({"Pod", "default", NameOfPod(i)}));
    Must(scheduler.Apply(newcomer(kResidents + waiting + i)));
    Converge(scheduler, 1);
  });
}

// Two nodes are empty, and each gang needs three. A small pod comes and goes.
void WaitingGangs(benchmark::State& state) {
  constexpr int kMembers = 12;
  std::string objects = Site(kResidents - 8);
  for (int gang = 0; gang < state.range(0); ++gang) {
    objects += absl::StrFormat(
        R"({"apiVersion":"scheduling.x-k8s.io/v1alpha1","kind":"PodGroup","metadata":{"name":"job-%d"},)"
        R"("spec":{"minMember":%d}})",
        gang, kMembers);
    for (int member = 0; member < kMembers; ++member) {
      objects += SizedPod(absl::StrFormat("job-%d-%d", gang, member), kResidentCpus,
                          absl::StrFormat(R"("scheduling.x-k8s.io/pod-group":"job-%d")", gang));
    }
  }
  Measure(state, objects, [](Scheduler& scheduler, int /*i*/) {
    Must(scheduler.Apply(SizedPod("small", 1, "")));
    Converge(scheduler, 1);
    Must(scheduler.Delete({"Pod", "default", "small"}));
    Converge(scheduler, 0);
  });
}

// On a full site an urgent pod evicts one pod and is bound. Each budget covers one app.
void PreemptorAmongBudgets(benchmark::State& state) {
  std::string objects = Site(kResidents);
  for (int app = 0; app < state.range(0); ++app) {
    objects += absl::StrFormat(R"({"apiVersion":"policy/v1","kind":"PodDisruptionBudget","metadata":{"name":"app-%d"},)"
                               R"("spec":{"minAvailable":1,"selector":{"matchLabels":{%s}}}})",
                               app, AppLabel(app));
  }
  Measure(state, objects, [](Scheduler& scheduler, int i) {
    Must(scheduler.Apply(SizedPod(NameOfPod(kResidents + i), kResidentCpus, "", R"("priority":1000,)")));
    Converge(scheduler, 2);
  });
}

// On a half-empty site, pods wait to be near apps that do not exist. A node gets a label that nobody selects.
void RelabelledNode(benchmark::State& state) {
  std::string objects = Site(kResidents / 2);
  for (int i = 0; i < state.range(0); ++i) {
    const std::string near = absl::StrFormat(
        R"("affinity":{"podAffinity":{"requiredDuringSchedulingIgnoredDuringExecution":[)"
        R"({"topologyKey":"topology.kubernetes.io/zone","labelSelector":{"matchLabels":{"app":"absent-%d"}}}]}},)",
        i / 10);
    objects += SizedPod(NameOfPod(kResidents + i), 1, "", near);
  }
  Measure(state, objects, [](Scheduler& scheduler, int i) {
    const std::string label = absl::StrFormat(R"("labels":{"patched":"round-%d",)", i);
    Must(scheduler.Apply(absl::StrReplaceAll(Node(i % kNodes), {{R"("labels":{)", label}})));
    Converge(scheduler, 0);
  });
}

void ForkOfSmallSite(benchmark::State& state) {
  const Directory directory;
  const std::unique_ptr<Scheduler> scheduler = directory.Open();
  std::string site = Nodes(3);
  for (int i = 0; i < 100; ++i) site += Pod(i, i % 10);
  Must(scheduler->Apply(site));
  StepAndConfirm(*scheduler);
  while (state.KeepRunning()) Must(scheduler->Fork());
}

// Of one node among 5,000.
void Heartbeat(benchmark::State& state) {
  constexpr int kWatched = 5000;
  std::vector<std::string> names;
  names.reserve(kWatched);
  for (int i = 0; i < kWatched; ++i) names.push_back(absl::StrFormat("node-%d", i));
  Measure(state, Nodes(kWatched), [&](Scheduler& scheduler, int i) { Must(scheduler.Heartbeat(names[i % kWatched])); });
}

// A node with that many pods becomes unreachable and is fenced, among that many nodes with 10 pods each.
void NodeDeath(benchmark::State& state) {
  const int nodes = static_cast<int>(state.range(0));
  std::string objects = Nodes(nodes);
  for (int node = 0, index = 0; node < nodes; ++node) {
    for (int i = 0; i < (node < state.max_iterations ? state.range(1) : 10); ++i, ++index)
      objects += Pod(index, index / 10, absl::StrFormat(R"("nodeName":"node-%d",)", node));
  }
  Measure(state, objects, [](Scheduler& scheduler, int i) {
    Must(scheduler.Apply(Node(i, R"("conditions":[{"type":"Ready","status":"Unknown"}],)")));
    Must(scheduler.Fence(absl::StrFormat("node-%d", i)));
  });
}

// That many pods are reported in one batch, each with one more restart than before.
void Reports(benchmark::State& state) {
  std::vector<PodStatus> pods;
  Measure(state, Site(kResidents), [&](Scheduler& scheduler, int i) {
    if (pods.empty()) pods = Must(scheduler.ListPodStatus());
    Batch batch;
    for (const PodStatus& pod : std::span(pods).first(state.range(0)))
      batch.Report(pod.pod, pod.uid, PodPhase::kRunning, {.ready = true, .containers = {{"main", i + 1}}});
    Must(scheduler.Commit(std::move(batch)));
  });
}

// The type of the argument has another name in later releases.
constexpr auto kChanges = [](auto* benchmark) {
  benchmark->Iterations(100)->UseRealTime()->Unit(benchmark::kMicrosecond);
};
BENCHMARK(Backlog)->ArgName("waiting")->Arg(0)->Arg(5000)->Apply(kChanges);
BENCHMARK(WaitingGangs)->ArgName("gangs")->Arg(0)->Arg(500)->Apply(kChanges);
BENCHMARK(PreemptorAmongBudgets)->ArgName("budgets")->Arg(0)->Arg(1000)->Apply(kChanges);
BENCHMARK(RelabelledNode)->ArgName("stuck")->Arg(0)->Arg(1000)->Apply(kChanges);
BENCHMARK(Reports)->ArgName("pods")->Arg(1)->Arg(100)->Apply(kChanges);
BENCHMARK(ForkOfSmallSite)->Iterations(100)->UseRealTime()->Unit(benchmark::kMicrosecond);
BENCHMARK(Heartbeat)->Iterations(2'000'000)->UseRealTime();
BENCHMARK(NodeDeath)->ArgNames({"nodes", "pods"})->ArgsProduct({{500, 5000}, {10, 100}})->Apply(kChanges);

}  // namespace
}  // namespace berth::bench
