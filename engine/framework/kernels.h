// The loops over node columns. Each has a portable form and one or two for x86-64, which give the same bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "engine/cluster/index/column.h"

namespace berth::framework {

// One resource of every node, and how much more of it the pod wants. Results are exact for nodes that are not wide.
struct Demand {
  // Scoring counts use under another name than the resource's own. `weight` is from 1 to 100.
  Demand(const cluster::Column& offered, const cluster::Column& used, int64_t amount, int64_t resource_weight)
      : allocatable(offered.allocatable()),
        requested(used.requested()),
        percent_per_unit(offered.percent_per_unit()),
        rough_requested(used.rough_requested()),
        wanted(static_cast<double>(amount)),
        weight(static_cast<double>(resource_weight)) {}

  const double* allocatable;
  const double* requested;
  const float* percent_per_unit;
  const float* rough_requested;
  double wanted;
  double weight;
};

// Maps a raw score to trunc((scale * raw + offset) / divisor * factor), held within 0 to 100.
struct Normalization {
  double scale;
  double offset;
  double divisor;
  double factor;
};

struct WeightedScores {
  const int32_t* scores;
  int32_t weight;
};

struct Range {
  double min;
  double max;
};

// A mask has one bit for each element. Lengths are multiples of 64.
struct Kernels {
  // Clears the bits of nodes that lack room.
  void (*fit)(const cluster::Column& column, double wanted, std::span<uint64_t> mask);
  // LeastAllocated, or MostAllocated, over two resources.
  void (*allocation)(const Demand& a, const Demand& b, bool most, std::span<int32_t> scores);
  void (*balance)(const Demand& a, const Demand& b, std::span<int32_t> scores);
  void (*add_weighted)(const int32_t* scores, int32_t weight, std::span<int32_t> totals);
  void (*add_normalized)(const double* raw, const Normalization& how, int32_t weight, std::span<int32_t> totals);
  // To the nearest whole number, halves up. None may be negative.
  void (*round)(std::span<double> raw);
  // For these the mask must not be empty.
  Range (*range)(const double* raw, std::span<const uint64_t> mask);
  // The first of the highest. No total is INT32_MIN.
  size_t (*best)(const int32_t* totals, std::span<const uint64_t> mask);
  // The same for a weighted sum that is never stored.
  size_t (*best_of_sum)(WeightedScores a, WeightedScores b, std::span<const uint64_t> mask);
};

const Kernels& PortableKernels();
// Null if this processor lacks AVX2.
const Kernels* Avx2Kernels();
// Null if it lacks AVX-512.
const Kernels* Avx512Kernels();

inline const Kernels& BestKernels() {
  if (const Kernels* wide = Avx512Kernels()) return *wide;
  return Avx2Kernels() != nullptr ? *Avx2Kernels() : PortableKernels();
}

}  // namespace berth::framework
