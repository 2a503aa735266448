#include "engine/framework/kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>

#include <algorithm>
#include <bit>
#include <limits>

#define BERTH_AVX2 __attribute__((target("avx2")))

namespace berth::framework {
namespace avx2 {
namespace {

BERTH_AVX2 __m256d Splat(double value) { return _mm256_set1_pd(value); }
BERTH_AVX2 __m256d Load(const double* at) { return _mm256_loadu_pd(at); }
BERTH_AVX2 __m256i Load(const int32_t* at) { return _mm256_loadu_si256(reinterpret_cast<const __m256i*>(at)); }
BERTH_AVX2 void Store(int32_t* at, __m256i value) { _mm256_storeu_si256(reinterpret_cast<__m256i*>(at), value); }
BERTH_AVX2 void StoreTruncated(int32_t* at, __m256d value) {
  _mm_storeu_si128(reinterpret_cast<__m128i*>(at), _mm256_cvttpd_epi32(value));
}
BERTH_AVX2 __m256d IsPositive(__m256d value) { return _mm256_cmp_pd(value, Splat(0), _CMP_GT_OQ); }

// The low bits of `bits`, one to a lane.
BERTH_AVX2 __m256d FourLanes(uint64_t bits) {
  return _mm256_castsi256_pd(
      _mm256_sllv_epi64(_mm256_set1_epi64x(static_cast<int64_t>(bits)), _mm256_setr_epi64x(63, 62, 61, 60)));
}
BERTH_AVX2 __m256 EightLanes(uint64_t bits) {
  return _mm256_castsi256_ps(_mm256_sllv_epi32(_mm256_set1_epi32(static_cast<int32_t>(bits)),
                                               _mm256_setr_epi32(31, 30, 29, 28, 27, 26, 25, 24)));
}

BERTH_AVX2 void Fit(const cluster::Column& column, double wanted, std::span<uint64_t> mask) {
  for (size_t word = 0; word < mask.size(); ++word) {
    if (mask[word] == 0 || wanted <= column.least_room()[word]) continue;
    const double* requested = column.requested() + word * 64;
    const double* allocatable = column.allocatable() + word * 64;
    uint64_t fits = 0;
#pragma GCC unroll 16
    for (size_t bit = 0; bit < 64; bit += 4) {
      const __m256d room = _mm256_cmp_pd(Load(requested + bit) + Splat(wanted), Load(allocatable + bit), _CMP_LE_OQ);
      fits |= static_cast<uint64_t>(_mm256_movemask_pd(room)) << bit;
    }
    mask[word] &= fits;
  }
}

// Scores are whole numbers, so single precision without a division nearly always settles them. Each loop below
// estimates eight nodes, and works them out exactly only if one is too near a whole number to be sure.

BERTH_AVX2 __m256 Rough(double value) { return _mm256_set1_ps(static_cast<float>(value)); }
BERTH_AVX2 __m256 Magnitude(__m256 value) { return _mm256_andnot_ps(Rough(-0.0), value); }

// How full the node would be, at most `limit`. It is NaN where the node has none of the resource, since min gives its
// second operand then. Four roundings leave it within 101 * 4 / 2^24 of the truth.
BERTH_AVX2 __m256 RoughPercent(const Demand& demand, size_t i, double limit) {
  const __m256 used = _mm256_loadu_ps(demand.rough_requested + i) + Rough(demand.wanted);
  return _mm256_min_ps(Rough(limit), used * _mm256_loadu_ps(demand.percent_per_unit + i));
}

// The lanes whose floor is beyond doubt. The margin is three times the largest error of any estimate.
BERTH_AVX2 __m256 IsClear(__m256 estimate, __m256 floor) {
  return _mm256_cmp_ps(Magnitude(estimate - floor - Rough(0.5)), Rough(0.5 - 1.0 / 8192), _CMP_LT_OQ);
}
BERTH_AVX2 bool All(__m256 lanes) { return _mm256_movemask_ps(lanes) == 0xff; }

// Zero where the node has none of the resource.
template <bool kMost>
BERTH_AVX2 __m256d Percent(const Demand& demand, size_t i) {
  const __m256d allocatable = Load(demand.allocatable + i);
  const __m256d used = _mm256_min_pd(Load(demand.requested + i) + Splat(demand.wanted), allocatable);
  return _mm256_floor_pd((kMost ? used : allocatable - used) * Splat(100) / _mm256_max_pd(allocatable, Splat(1)));
}

// The score, given the floor of the percentage in use. That percentage is known not to be a whole number.
template <bool kMost>
BERTH_AVX2 __m256 ScoreOfFloor(__m256 floor) {
  return kMost ? floor : _mm256_max_ps(Rough(99) - floor, Rough(0));
}

template <bool kMost>
BERTH_AVX2 void AllocationOf(const Demand a, const Demand b, std::span<int32_t> scores) {
  // In both means, half a unit keeps a whole quotient from being rounded down past itself.
  const double per_weight = 1 / (a.weight + b.weight);
  for (size_t i = 0; i < scores.size(); i += 8) {
    // The limit is deliberately not a whole number, so that an overfull node does not look like a doubtful estimate.
    const __m256 used_a = RoughPercent(a, i, 100.5);
    const __m256 used_b = RoughPercent(b, i, 100.5);
    const __m256 floor_a = _mm256_floor_ps(used_a);
    const __m256 floor_b = _mm256_floor_ps(used_b);
    if (All(_mm256_and_ps(IsClear(used_a, floor_a), IsClear(used_b, floor_b)))) [[likely]] {
      const __m256 sum =
          ScoreOfFloor<kMost>(floor_a) * Rough(a.weight) + ScoreOfFloor<kMost>(floor_b) * Rough(b.weight);
      Store(&scores[i], _mm256_cvttps_epi32((sum + Rough(0.5)) * Rough(per_weight)));
      continue;
    }
    for (size_t j = i; j < i + 8; j += 4) {
      const __m256d first = Percent<kMost>(a, j);
      const __m256d second = Percent<kMost>(b, j);
      const __m256d mean = (first * Splat(a.weight) + second * Splat(b.weight) + Splat(0.5)) * Splat(per_weight);
      const __m256d both = IsPositive(_mm256_min_pd(Load(a.allocatable + j), Load(b.allocatable + j)));
      StoreTruncated(&scores[j], _mm256_blendv_pd(first + second, mean, both));
    }
  }
}

BERTH_AVX2 void Allocation(const Demand& a, const Demand& b, bool most, std::span<int32_t> scores) {
  most ? AllocationOf<true>(a, b, scores) : AllocationOf<false>(a, b, scores);
}

BERTH_AVX2 __m256d Share(const Demand& demand, size_t i) {
  return _mm256_min_pd((Load(demand.requested + i) + Splat(demand.wanted)) / Load(demand.allocatable + i), Splat(1));
}

BERTH_AVX2 void Balance(const Demand& first, const Demand& second, std::span<int32_t> scores) {
  const Demand a = first;
  const Demand b = second;
  for (size_t i = 0; i < scores.size(); i += 8) {
    const __m256 estimate = Rough(100) - Magnitude(RoughPercent(a, i, 100) - RoughPercent(b, i, 100)) * Rough(0.5);
    const __m256 floor = _mm256_floor_ps(estimate);
    if (All(IsClear(estimate, floor))) [[likely]] {
      Store(&scores[i], _mm256_cvttps_epi32(floor));
      continue;
    }
    for (size_t j = i; j < i + 8; j += 4) {
      const __m256d gap = _mm256_andnot_pd(Splat(-0.0), Share(a, j) - Share(b, j));
      const __m256d both = IsPositive(_mm256_min_pd(Load(a.allocatable + j), Load(b.allocatable + j)));
      StoreTruncated(&scores[j], (Splat(1) - _mm256_and_pd(gap, both) * Splat(0.5)) * Splat(100));
    }
  }
}

BERTH_AVX2 void Accumulate(int32_t* totals, __m256i scores, int32_t weight) {
  Store(totals, _mm256_add_epi32(Load(totals), _mm256_mullo_epi32(scores, _mm256_set1_epi32(weight))));
}

BERTH_AVX2 void AddWeighted(const int32_t* scores, int32_t weight, std::span<int32_t> totals) {
  for (size_t i = 0; i < totals.size(); i += 8) Accumulate(&totals[i], Load(scores + i), weight);
}

BERTH_AVX2 __m128i Normalize(const double* raw, const Normalization& how) {
  const __m256d score = (Splat(how.scale) * Load(raw) + Splat(how.offset)) / Splat(how.divisor) * Splat(how.factor);
  return _mm256_cvttpd_epi32(_mm256_min_pd(_mm256_max_pd(score, Splat(0)), Splat(100)));
}

BERTH_AVX2 void AddNormalized(const double* raw, const Normalization& given, int32_t weight,
                              std::span<int32_t> totals) {
  const Normalization how = given;
  for (size_t i = 0; i < totals.size(); i += 8) {
    Accumulate(&totals[i], _mm256_set_m128i(Normalize(raw + i + 4, how), Normalize(raw + i, how)), weight);
  }
}

BERTH_AVX2 void Round(std::span<double> raw) {
  for (size_t i = 0; i < raw.size(); i += 4) _mm256_storeu_pd(&raw[i], _mm256_floor_pd(Load(&raw[i]) + Splat(0.5)));
}

BERTH_AVX2 Range RangeOf(const double* raw, std::span<const uint64_t> mask) {
  const __m256d infinity = Splat(std::numeric_limits<double>::infinity());
  __m256d low = infinity;
  __m256d high = -infinity;
  for (size_t word = 0; word < mask.size(); ++word) {
    for (size_t bit = 0; bit < 64 && mask[word] != 0; bit += 4) {
      const __m256d values = Load(raw + word * 64 + bit);
      const __m256d lanes = FourLanes(mask[word] >> bit);
      low = _mm256_min_pd(low, _mm256_blendv_pd(infinity, values, lanes));
      high = _mm256_max_pd(high, _mm256_blendv_pd(-infinity, values, lanes));
    }
  }
  return {std::min({low[0], low[1], low[2], low[3]}), std::max({high[0], high[1], high[2], high[3]})};
}

BERTH_AVX2 __m256i Weigh(const WeightedScores& column, size_t i) {
  return _mm256_mullo_epi32(Load(column.scores + i), _mm256_set1_epi32(column.weight));
}

// Keeps, for each lane, its highest total and the first word of the mask that had it; then looks only in one word.
template <bool kSum>
BERTH_AVX2 size_t FirstOfHighest(const WeightedScores a, const WeightedScores b, std::span<const uint64_t> mask) {
  const __m256i lowest = _mm256_set1_epi32(INT32_MIN);
  __m256i highest = lowest;
  __m256i first_word = _mm256_setzero_si256();
  for (size_t word = 0; word < mask.size(); ++word) {
    const uint64_t bits = mask[word];
    if (bits == 0) continue;
    __m256i high = lowest;
#pragma GCC unroll 8
    for (size_t bit = 0; bit < 64; bit += 8) {
      const size_t i = word * 64 + bit;
      __m256i totals = kSum ? _mm256_add_epi32(Weigh(a, i), Weigh(b, i)) : Load(a.scores + i);
      if (bits != UINT64_MAX) {
        totals = _mm256_castps_si256(
            _mm256_blendv_ps(_mm256_castsi256_ps(lowest), _mm256_castsi256_ps(totals), EightLanes(bits >> bit)));
      }
      high = _mm256_max_epi32(high, totals);
    }
    first_word = _mm256_blendv_epi8(first_word, _mm256_set1_epi32(static_cast<int32_t>(word)),
                                    _mm256_cmpgt_epi32(high, highest));
    highest = _mm256_max_epi32(highest, high);
  }
  int32_t highs[8];
  int32_t words[8];
  Store(highs, highest);
  Store(words, first_word);
  const int32_t top = *std::max_element(highs, highs + 8);
  size_t word = mask.size();
  for (size_t lane = 0; lane < 8; ++lane) {
    if (highs[lane] == top) word = std::min<size_t>(word, words[lane]);
  }
  for (uint64_t bits = mask[word];; bits &= bits - 1) {
    const size_t i = word * 64 + std::countr_zero(bits);
    if ((kSum ? a.scores[i] * a.weight + b.scores[i] * b.weight : a.scores[i]) == top) return i;
  }
}

BERTH_AVX2 size_t Best(const int32_t* totals, std::span<const uint64_t> mask) {
  return FirstOfHighest<false>({totals, 1}, {}, mask);
}

BERTH_AVX2 size_t BestOfSum(WeightedScores a, WeightedScores b, std::span<const uint64_t> mask) {
  return FirstOfHighest<true>(a, b, mask);
}

constexpr Kernels kKernels{Fit, Allocation, Balance, AddWeighted, AddNormalized, Round, RangeOf, Best, BestOfSum};

}  // namespace
}  // namespace avx2

const Kernels* Avx2Kernels() { return __builtin_cpu_supports("avx2") ? &avx2::kKernels : nullptr; }

}  // namespace berth::framework

#else

const berth::framework::Kernels* berth::framework::Avx2Kernels() { return nullptr; }

#endif
