// The loops over node columns. Each has an AVX2 and a portable form, which give the same bits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace berth::framework {

// One resource of every node, and how much more of it the pod wants. Amounts are whole numbers, and results are
// exact where `allocatable` is at most 2^46.
struct Demand {
  const double* allocatable;
  const double* requested;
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
  void (*fit)(const Demand& demand, std::span<uint64_t> mask);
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

inline const Kernels& BestKernels() { return Avx2Kernels() != nullptr ? *Avx2Kernels() : PortableKernels(); }

}  // namespace berth::framework
