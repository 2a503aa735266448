// Every form of each kernel against its definition, in integers wherever kube-scheduler uses them.
#include "engine/framework/kernels.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "tests/model/reference/random.h"

namespace berth::framework {
namespace {

constexpr size_t kLength = 192;
constexpr int kTrials = 400;
constexpr int64_t kLargestExact = int64_t{1} << 46;

class KernelTest : public ::testing::TestWithParam<const Kernels*> {
 protected:
  struct Resource {
    void Set(size_t i, int64_t capacity, int64_t used) {
      allocatable[i] = capacity;
      requested[i] = used;
      column.Set(i, capacity, used);
    }
    Demand demand() const { return {column, column, wanted, weight}; }
    int64_t Capacity(size_t i) const { return allocatable[i]; }
    __int128 Total(size_t i) const { return static_cast<__int128>(requested[i]) + wanted; }
    int64_t Used(size_t i) const { return static_cast<int64_t>(std::min<__int128>(Total(i), Capacity(i))); }

    int64_t wanted;
    int64_t weight;
    std::vector<int64_t> allocatable = std::vector<int64_t>(kLength);
    std::vector<int64_t> requested = std::vector<int64_t>(kLength);
    cluster::Column column;
  };

  void SetUp() override {
    if (GetParam() == nullptr) GTEST_SKIP() << "this processor lacks these instructions";
  }
  static const Kernels& kernels() { return *GetParam(); }

  // Of any magnitude up to 2^bits.
  int64_t Amount(int bits) {
    const int shift = 64 - random_.Between(1, bits);
    return static_cast<int64_t>(random_.Bits() >> shift);
  }

  // Many nodes end up within one unit of a whole percentage, where a rounding error would show. One such node sends
  // its neighbours down the exact path, so in other trials they are few, and at any distance from it.
  Resource MakeResource(int trial) {
    Resource resource{random_.OneOf<int64_t>({0, 1, Amount(20), Amount(20), Amount(46), INT64_MAX}),
                      random_.Between(1, 100)};
    resource.column.Resize(kLength);
    const bool sparse = trial % 4 >= 2;
    for (size_t i = 0; i < kLength; ++i) {
      if (sparse && random_.Between(0, 7) > 0) {
        const int64_t capacity = 1000 + Amount(45);
        resource.Set(i, capacity, static_cast<int64_t>(random_.Bits() % (capacity + capacity / 8)));
        continue;
      }
      const auto capacity =
          random_.OneOf<int64_t>({0, 1, Amount(46), Amount(46), Amount(39) * 100, kLargestExact - 1, kLargestExact});
      const int64_t edge = capacity * random_.OneOf({100, random_.Between(0, 100)}) / 100;
      const int64_t off = random_.Between(-1, 1) * (1 + (sparse ? capacity >> random_.Between(16, 30) : 0));
      const int64_t near = std::max(edge + off, resource.wanted) - resource.wanted;
      resource.Set(i, capacity, random_.OneOf({near, near, near, Amount(46), INT64_MAX}));
    }
    resource.column.Tighten();
    return resource;
  }

  // Never empty.
  std::vector<uint64_t> MakeMask() {
    std::vector<uint64_t> mask(kLength / 64);
    for (uint64_t& word : mask) word = random_.OneOf<uint64_t>({0, 0, UINT64_MAX, random_.Bits()});
    const auto bit = random_.OneOf<size_t>({0, 63, 64, kLength - 1, random_.Bits() % kLength});
    mask[bit / 64] |= uint64_t{1} << (bit % 64);
    return mask;
  }
  static bool IsSet(const std::vector<uint64_t>& mask, size_t i) { return (mask[i / 64] >> (i % 64) & 1) != 0; }

  model::Random random_{1};
};

TEST_P(KernelTest, FitClearsExactlyTheNodesWithoutRoom) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const Resource resource = MakeResource(trial);
    const std::vector<uint64_t> before = MakeMask();
    std::vector<uint64_t> mask = before;
    kernels().fit(resource.column, static_cast<double>(resource.wanted), mask);
    for (size_t i = 0; i < kLength; ++i) {
      ASSERT_EQ(IsSet(mask, i), IsSet(before, i) && resource.Total(i) <= resource.Capacity(i)) << trial << " " << i;
    }
  }
}

TEST_P(KernelTest, FitFollowsRoomThatIsTakenAndFreed) {
  Resource resource{};
  resource.column.Resize(kLength);
  for (size_t i = 0; i < kLength; ++i) resource.Set(i, 1000, 0);
  for (int trial = 0; trial < 10 * kTrials; ++trial) {
    const size_t changed = random_.Between(0, 5) * 32;
    resource.Set(changed, random_.OneOf({1000, 1000, 500}), random_.Between(0, 600));
    const bool tight = random_.Between(0, 1) == 0;
    if (tight) resource.column.Tighten();
    resource.wanted = random_.Between(0, 1001);
    std::vector<uint64_t> mask(kLength / 64, UINT64_MAX);
    kernels().fit(resource.column, static_cast<double>(resource.wanted), mask);
    std::vector<int64_t> least(kLength / 64, INT64_MAX);
    for (size_t i = 0; i < kLength; ++i) {
      ASSERT_EQ(IsSet(mask, i), resource.Total(i) <= resource.Capacity(i)) << trial << " " << i;
      least[i / 64] = std::min(least[i / 64], resource.allocatable[i] - resource.requested[i]);
    }
    for (size_t word = 0; tight && word < least.size(); ++word) {
      ASSERT_EQ(resource.column.least_room()[word], least[word]) << trial;
    }
  }
}

TEST_P(KernelTest, AllocationIsTheIntegerFormula) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const Resource resources[] = {MakeResource(trial), MakeResource(trial)};
    const bool most = trial % 2 == 0;
    std::vector<int32_t> scores(kLength, -1);
    kernels().allocation(resources[0].demand(), resources[1].demand(), most, scores);
    for (size_t i = 0; i < kLength; ++i) {
      int64_t sum = 0;
      int64_t weights = 0;
      for (const Resource& r : resources) {
        if (r.Capacity(i) == 0) continue;
        sum += (most ? r.Used(i) : r.Capacity(i) - r.Used(i)) * 100 / r.Capacity(i) * r.weight;
        weights += r.weight;
      }
      ASSERT_EQ(scores[i], weights == 0 ? 0 : sum / weights) << trial << " " << i;
    }
  }
}

TEST_P(KernelTest, BalanceIsHalfTheDifferenceOfShares) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const Resource a = MakeResource(trial);
    Resource b = MakeResource(trial);
    // It is the gap between the two that must come near a whole score.
    for (size_t i = 0; i < kLength && b.wanted <= kLargestExact / 2; i += 8) {
      if (a.Capacity(i) == 0) continue;
      const double share = static_cast<double>(a.Used(i)) / a.Capacity(i) + random_.Between(-50, 50) / 50.0 +
                           std::ldexp(random_.Between(-1, 1), -random_.Between(16, 30));
      const auto used = static_cast<int64_t>(std::clamp(share, 0.0, 1.0) * kLargestExact);
      b.Set(i, kLargestExact, std::max(used, b.wanted) - b.wanted);
    }
    std::vector<int32_t> scores(kLength, -1);
    kernels().balance(a.demand(), b.demand(), scores);
    for (size_t i = 0; i < kLength; ++i) {
      const auto share = [&](const Resource& r) { return static_cast<double>(r.Used(i)) / r.Capacity(i); };
      const double deviation = a.Capacity(i) == 0 || b.Capacity(i) == 0 ? 0 : std::abs((share(a) - share(b)) / 2);
      ASSERT_EQ(scores[i], static_cast<int32_t>((1 - deviation) * 100)) << trial << " " << i;
    }
  }
}

TEST_P(KernelTest, ScoresAreNormalizedClampedAndWeighted) {
  for (int trial = 0; trial < kTrials; ++trial) {
    const int64_t highest = 1 + Amount(40);
    const int32_t weight = random_.Between(1, 100);
    std::vector<double> raw;
    std::vector<int32_t> shares;
    for (size_t i = 0; i < kLength; ++i) {
      const int64_t edge = highest * random_.Between(-5, 105) / 100;
      const auto value = random_.OneOf({edge - 1, edge, edge + 1, Amount(45), -Amount(45)});
      raw.push_back(static_cast<double>(value));
      shares.push_back(static_cast<int32_t>(std::clamp<int64_t>(100 * value / highest, 0, 100)));
    }
    std::vector<int32_t> normalized(kLength, 7);
    std::vector<int32_t> weighted(kLength, 7);
    std::vector<int32_t> divided_first(kLength, 0);
    const auto divisor = static_cast<double>(highest);
    kernels().add_normalized(raw.data(), {100, 0, divisor, 1}, weight, normalized);
    kernels().add_normalized(raw.data(), {1, -3, divisor, 100}, 1, divided_first);
    kernels().add_weighted(shares.data(), weight, weighted);
    for (size_t i = 0; i < kLength; ++i) {
      ASSERT_EQ(normalized[i], 7 + shares[i] * weight) << trial << " " << i;
      ASSERT_EQ(weighted[i], 7 + shares[i] * weight) << trial << " " << i;
      ASSERT_EQ(divided_first[i], std::clamp<int64_t>(static_cast<int64_t>(100 * ((raw[i] - 3) / divisor)), 0, 100));
    }
  }
}

TEST_P(KernelTest, RoundTakesHalvesUp) {
  for (int trial = 0; trial < kTrials; ++trial) {
    std::vector<double> raw;
    for (size_t i = 0; i < kLength; ++i) {
      const double half = static_cast<double>(1 + Amount(40)) + 0.5;
      raw.push_back(random_.OneOf({0.0, 0.25, 0.5, half, std::nextafter(half, 0), half + 0.5, std::log(half)}));
    }
    std::vector<double> rounded = raw;
    kernels().round(rounded);
    for (size_t i = 0; i < kLength; ++i) {
      ASSERT_EQ(std::bit_cast<uint64_t>(rounded[i]), std::bit_cast<uint64_t>(std::round(raw[i]))) << raw[i];
    }
  }
}

TEST_P(KernelTest, RangeAndBestLookOnlyAtTheMask) {
  for (int trial = 0; trial < 10 * kTrials; ++trial) {
    const std::vector<uint64_t> mask = MakeMask();
    const int spread = random_.OneOf({0, 2, 1000, INT32_MAX / 2});
    std::vector<int32_t> totals;
    std::vector<size_t> candidates;
    for (size_t i = 0; i < kLength; ++i) {
      totals.push_back(random_.Between(-spread, spread));
      if (IsSet(mask, i)) candidates.push_back(i);
    }
    const auto total = [&](size_t i) { return totals[i]; };
    const size_t best = *std::ranges::max_element(candidates, {}, total);
    ASSERT_EQ(kernels().best(totals.data(), mask), best) << trial;
    const Range range = kernels().range(std::vector<double>(totals.begin(), totals.end()).data(), mask);
    ASSERT_EQ(range.min, total(*std::ranges::min_element(candidates, {}, total))) << trial;
    ASSERT_EQ(range.max, total(best)) << trial;

    std::vector<int32_t> halves(kLength);
    std::vector<int32_t> rests(kLength);
    for (size_t i = 0; i < kLength; ++i) {
      halves[i] = random_.Between(0, 100);
      rests[i] = totals[i] - 2 * halves[i];
    }
    ASSERT_EQ(kernels().best_of_sum({halves.data(), 2}, {rests.data(), 1}, mask), best) << trial;
  }
}

INSTANTIATE_TEST_SUITE_P(Kernels, KernelTest, ::testing::Values(&PortableKernels(), Avx2Kernels(), Avx512Kernels()),
                         [](const auto& info) {
                           return info.index == 0 ? "Portable" : info.index == 1 ? "Avx2" : "Avx512";
                         });

}  // namespace
}  // namespace berth::framework
