// Each kernel over 5,056 slots, AVX2 beside portable.
#include <benchmark/benchmark.h>

#include <random>
#include <vector>

#include "engine/framework/kernels.h"

namespace berth::framework {
namespace {

constexpr size_t kSlots = 5056;

struct Columns {
  Columns() {
    std::mt19937 random(1);
    for (cluster::Column& column : resources) {
      column.Resize(kSlots);
      for (size_t i = 0; i < kSlots; ++i) column.Set(i, 4000 + random() % 60000, random() % 4000);
      column.Tighten();
    }
    for (int32_t& score : scores) score = static_cast<int32_t>(random() % 101);
  }
  Demand demand(size_t resource) const { return {resources[resource], resources[resource], 250, 1}; }

  cluster::Column resources[2];
  std::vector<int32_t> scores = std::vector<int32_t>(kSlots);
  std::vector<uint64_t> mask = std::vector<uint64_t>(kSlots / 64, UINT64_MAX);
};

void Kernel(benchmark::State& state, void (*run)(const Kernels&, Columns&)) {
  const Kernels* kernels = state.range(0) == 512   ? Avx512Kernels()
                           : state.range(0) == 256 ? Avx2Kernels()
                                                   : &PortableKernels();
  if (kernels == nullptr) return state.SkipWithError("this processor lacks these instructions");
  Columns columns;
  while (state.KeepRunning()) {
    run(*kernels, columns);
    benchmark::ClobberMemory();
  }
}

// So much that every block of nodes must be looked at.
void Fit(const Kernels& k, Columns& c) { k.fit(c.resources[0], 20'000, c.mask); }
void Allocation(const Kernels& k, Columns& c) { k.allocation(c.demand(0), c.demand(1), false, c.scores); }
void Balance(const Kernels& k, Columns& c) { k.balance(c.demand(0), c.demand(1), c.scores); }
void Normalize(const Kernels& k, Columns& c) {
  k.add_normalized(c.resources[0].requested(), {100, 0, 4000, 1}, 0, c.scores);
}
void Best(const Kernels& k, Columns& c) {
  benchmark::DoNotOptimize(k.best_of_sum({c.scores.data(), 1}, {c.scores.data(), 2}, c.mask));
}

BENCHMARK_CAPTURE(Kernel, fit, Fit)->ArgName("bits")->Arg(0)->Arg(256)->Arg(512);
BENCHMARK_CAPTURE(Kernel, allocation, Allocation)->ArgName("bits")->Arg(0)->Arg(256)->Arg(512);
BENCHMARK_CAPTURE(Kernel, balance, Balance)->ArgName("bits")->Arg(0)->Arg(256)->Arg(512);
BENCHMARK_CAPTURE(Kernel, normalize, Normalize)->ArgName("bits")->Arg(0)->Arg(256)->Arg(512);
BENCHMARK_CAPTURE(Kernel, best, Best)->ArgName("bits")->Arg(0)->Arg(256)->Arg(512);

}  // namespace
}  // namespace berth::framework
