// What a device claim costs: 10,000 pods with one each on 5,000 nodes of 8 devices, against the same pods without.
// `step` is stepping and settling on a real store; `whole` also counts reading and applying the pods and their claims.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <chrono>
#include <vector>

#include "tests/bench/harness.h"

namespace berth::bench {
namespace {

constexpr int kNodes = 5000;
constexpr int kDevicesOnNode = 8;
constexpr int kPods = 10'000;
constexpr int kRounds = 5;

enum class Claims { kNone, kNamed, kFromTemplate };

constexpr std::string_view kClaimSpec =
    R"({"devices":{"requests":[{"name":"gpu","exactly":{"deviceClassName":"gpu","selectors":[)"
    R"({"cel":{"expression":"device.attributes['gpu.example.com'].model == 'A100'"}},)"
    R"({"cel":{"expression":"device.capacity['gpu.example.com'].memory.compareTo(quantity('40Gi')) >= 0"}}]}}]}})";

std::string DeviceObject(std::string_view kind, std::string_view name, std::string_view spec) {
  return std::string(R"({"apiVersion":"resource.k8s.io/v1","kind":")")
      .append(kind)
      .append(R"(","metadata":{"name":")")
      .append(name)
      .append(R"("},"spec":)")
      .append(spec)
      .append("}\n");
}

std::string Site() {
  std::string text = Nodes(kNodes);
  text += DeviceObject("DeviceClass", "gpu",
                       R"({"selectors":[{"cel":{"expression":"device.driver == 'gpu.example.com'"}}]})");
  text += DeviceObject("ResourceClaimTemplate", "gpu", std::string(R"({"spec":)").append(kClaimSpec).append("}"));
  for (int node = 0; node < kNodes; ++node) {
    std::string devices;
    for (int i = 0; i < kDevicesOnNode; ++i) {
      devices += absl::StrFormat(
          R"(%s{"name":"gpu-%d","attributes":{"model":{"string":"%s"}},"capacity":{"memory":{"value":"80Gi"}}})",
          i == 0 ? "" : ",", i, (node + i) % 4 == 0 ? "T4" : "A100");
    }
    text += DeviceObject("ResourceSlice", absl::StrFormat("node-%d", node),
                         absl::StrFormat(R"({"driver":"gpu.example.com","nodeName":"node-%d","devices":[%s],)"
                                         R"("pool":{"name":"node-%d","generation":1,"resourceSliceCount":1}})",
                                         node, devices, node));
  }
  return text;
}

std::string Pods(Claims claims) {
  std::string text;
  for (int i = 0; i < kPods; ++i) {
    std::string entry;
    if (claims == Claims::kNamed) {
      text += DeviceObject("ResourceClaim", absl::StrFormat("claim-%d", i), kClaimSpec);
      entry = absl::StrFormat(R"("resourceClaims":[{"name":"gpu","resourceClaimName":"claim-%d"}],)", i);
    } else if (claims == Claims::kFromTemplate) {
      entry = R"("resourceClaims":[{"name":"gpu","resourceClaimTemplateName":"gpu"}],)";
    }
    text += Pod(i, 0, entry);
  }
  return text;
}

struct Timings {
  std::vector<double> step_us;
  std::vector<double> whole_us;
};

void Measure(const std::string& site, const std::string& pods, Timings& timings) {
  const Directory directory;
  const std::unique_ptr<Scheduler> scheduler =
      Must(Scheduler::Open({.directory = directory.path(), .mode = OpenMode::kCreateIfMissing, .device_claims = true}));
  Must(scheduler->Apply(site));
  const auto start = std::chrono::steady_clock::now();
  Must(scheduler->Apply(pods));
  const auto applied = std::chrono::steady_clock::now();
  if (StepAndConfirm(*scheduler) != kPods) Must(absl::InternalError("not every pod was placed"));
  const auto end = std::chrono::steady_clock::now();
  timings.step_us.push_back(std::chrono::duration<double, std::micro>(end - applied).count() / kPods);
  timings.whole_us.push_back(std::chrono::duration<double, std::micro>(end - start).count() / kPods);
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return values[values.size() / 2];
}

// The two take turns, so that a change in the machine's pace touches both.
void Devices(benchmark::State& state, Claims claims) {
  const std::string site = Site();
  const std::string plain_pods = Pods(Claims::kNone);
  const std::string claiming_pods = Pods(claims);
  Timings plain;
  Timings claiming;
  while (state.KeepRunning()) {
    Measure(site, plain_pods, plain);
    Measure(site, claiming_pods, claiming);
    state.SetIterationTime(claiming.whole_us.back() * kPods / 1e6);
  }
  state.counters["step_us"] = Median(claiming.step_us);
  state.counters["step_ratio"] = Median(claiming.step_us) / Median(plain.step_us);
  state.counters["whole_us"] = Median(claiming.whole_us);
  state.counters["whole_ratio"] = Median(claiming.whole_us) / Median(plain.whole_us);
}

// The type of the argument has another name in later releases.
constexpr auto kTimed = [](auto* benchmark) {
  benchmark->Iterations(kRounds)->UseManualTime()->Unit(benchmark::kMillisecond);
};
BENCHMARK_CAPTURE(Devices, named, Claims::kNamed)->Apply(kTimed);
BENCHMARK_CAPTURE(Devices, from_template, Claims::kFromTemplate)->Apply(kTimed);

}  // namespace
}  // namespace berth::bench
