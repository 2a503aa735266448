#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "engine/framework/kernels.h"

namespace berth::framework {
namespace portable {
namespace {

// For amounts from 0 to 2^31.
double Truncate(double value) { return static_cast<int32_t>(value); }

template <typename Visitor>
void ForEachBit(std::span<const uint64_t> mask, Visitor visit) {
  for (size_t word = 0; word < mask.size(); ++word) {
    for (uint64_t bits = mask[word]; bits != 0; bits &= bits - 1) visit(word * 64 + std::countr_zero(bits));
  }
}

void Fit(const cluster::Column& column, double wanted, std::span<uint64_t> mask) {
  for (size_t word = 0; word < mask.size(); ++word) {
    if (mask[word] == 0 || wanted <= column.least_room()[word]) continue;
    uint64_t fits = 0;
    for (size_t bit = 0, i = word * 64; bit < 64; ++bit, ++i) {
      fits |= uint64_t{column.requested()[i] + wanted <= column.allocatable()[i]} << bit;
    }
    mask[word] &= fits;
  }
}

void Allocation(const Demand& a, const Demand& b, bool most, std::span<int32_t> scores) {
  for (size_t i = 0; i < scores.size(); ++i) {
    double sum = 0;
    double weights = 0;
    for (const Demand* demand : {&a, &b}) {
      const double allocatable = demand->allocatable[i];
      if (allocatable == 0) continue;
      const double used = std::min(demand->requested[i] + demand->wanted, allocatable);
      sum += Truncate((most ? used : allocatable - used) * 100 / allocatable) * demand->weight;
      weights += demand->weight;
    }
    scores[i] = static_cast<int32_t>(sum / std::max(weights, 1.0));
  }
}

void Balance(const Demand& a, const Demand& b, std::span<int32_t> scores) {
  for (size_t i = 0; i < scores.size(); ++i) {
    const auto share = [i](const Demand& d) { return std::min((d.requested[i] + d.wanted) / d.allocatable[i], 1.0); };
    const bool both = a.allocatable[i] != 0 && b.allocatable[i] != 0;
    scores[i] = both ? static_cast<int32_t>((1 - std::abs(share(a) - share(b)) / 2) * 100) : 100;
  }
}

void AddWeighted(const int32_t* scores, int32_t weight, std::span<int32_t> totals) {
  for (size_t i = 0; i < totals.size(); ++i) totals[i] += scores[i] * weight;
}

void AddNormalized(const double* raw, const Normalization& how, int32_t weight, std::span<int32_t> totals) {
  for (size_t i = 0; i < totals.size(); ++i) {
    const double score = (how.scale * raw[i] + how.offset) / how.divisor * how.factor;
    totals[i] += static_cast<int32_t>(std::clamp(score, 0.0, 100.0)) * weight;
  }
}

void Round(std::span<double> raw) {
  for (double& value : raw) value = std::floor(value + 0.5);
}

Range RangeOf(const double* raw, std::span<const uint64_t> mask) {
  Range range{std::numeric_limits<double>::infinity(), -std::numeric_limits<double>::infinity()};
  ForEachBit(mask, [&](size_t i) { range = {std::min(range.min, raw[i]), std::max(range.max, raw[i])}; });
  return range;
}

size_t BestOfSum(WeightedScores a, WeightedScores b, std::span<const uint64_t> mask) {
  size_t best = 0;
  int32_t highest = INT32_MIN;
  ForEachBit(mask, [&](size_t i) {
    const int32_t total = a.scores[i] * a.weight + b.scores[i] * b.weight;
    if (total <= highest) return;
    highest = total;
    best = i;
  });
  return best;
}

size_t Best(const int32_t* totals, std::span<const uint64_t> mask) { return BestOfSum({totals, 1}, {totals, 0}, mask); }

constexpr Kernels kKernels{Fit, Allocation, Balance, AddWeighted, AddNormalized, Round, RangeOf, Best, BestOfSum};

}  // namespace
}  // namespace portable

const Kernels& PortableKernels() { return portable::kKernels; }

}  // namespace berth::framework
