// The scoring loops, twice as wide. They work as those of kernels_avx2.cc do, which has the reasoning about rounding.
#include "engine/framework/kernels.h"

#if defined(__x86_64__)
#include <immintrin.h>

#include <bit>
#include <limits>

#define BERTH_AVX512 __attribute__((target("avx512f")))

// GCC 12's own intrinsics pass an undefined vector for the lanes that a mask would keep.
#pragma GCC diagnostic push
#if !defined(__clang__)
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

namespace berth::framework {
namespace avx512 {
namespace {

constexpr __mmask16 kEveryLane = 0xffff;

BERTH_AVX512 __m512d Splat(double value) { return _mm512_set1_pd(value); }
BERTH_AVX512 __m512 Rough(double value) { return _mm512_set1_ps(static_cast<float>(value)); }
BERTH_AVX512 __m512d Load(const double* at) { return _mm512_loadu_pd(at); }
BERTH_AVX512 void StoreTruncated(int32_t* at, __m512 value) { _mm512_storeu_si512(at, _mm512_cvttps_epi32(value)); }
BERTH_AVX512 void StoreTruncated(int32_t* at, __m512d value) {
  _mm256_storeu_si256(reinterpret_cast<__m256i*>(at), _mm512_cvttpd_epi32(value));
}

BERTH_AVX512 __mmask8 HasBoth(const Demand& a, const Demand& b, size_t i) {
  return _mm512_cmp_pd_mask(_mm512_min_pd(Load(a.allocatable + i), Load(b.allocatable + i)), Splat(0), _CMP_GT_OQ);
}

BERTH_AVX512 __m512 RoughPercent(const Demand& demand, size_t i, double limit) {
  const __m512 used = _mm512_loadu_ps(demand.rough_requested + i) + Rough(demand.wanted);
  return _mm512_min_ps(Rough(limit), used * _mm512_loadu_ps(demand.percent_per_unit + i));
}

BERTH_AVX512 __mmask16 IsClear(__m512 estimate, __m512 floor) {
  return _mm512_cmp_ps_mask(_mm512_abs_ps(estimate - floor - Rough(0.5)), Rough(0.5 - 1.0 / 8192), _CMP_LT_OQ);
}

template <bool kMost>
BERTH_AVX512 __m512d Percent(const Demand& demand, size_t i) {
  const __m512d allocatable = Load(demand.allocatable + i);
  const __m512d used = _mm512_min_pd(Load(demand.requested + i) + Splat(demand.wanted), allocatable);
  return _mm512_floor_pd((kMost ? used : allocatable - used) * Splat(100) / _mm512_max_pd(allocatable, Splat(1)));
}

template <bool kMost>
BERTH_AVX512 __m512 ScoreOfFloor(__m512 floor) {
  return kMost ? floor : _mm512_max_ps(Rough(99) - floor, Rough(0));
}

template <bool kMost>
BERTH_AVX512 void AllocationOf(const Demand a, const Demand b, std::span<int32_t> scores) {
  const double per_weight = 1 / (a.weight + b.weight);
  for (size_t i = 0; i < scores.size(); i += 16) {
    const __m512 used_a = RoughPercent(a, i, 100.5);
    const __m512 used_b = RoughPercent(b, i, 100.5);
    const __m512 floor_a = _mm512_floor_ps(used_a);
    const __m512 floor_b = _mm512_floor_ps(used_b);
    if ((IsClear(used_a, floor_a) & IsClear(used_b, floor_b)) == kEveryLane) [[likely]] {
      const __m512 sum =
          ScoreOfFloor<kMost>(floor_a) * Rough(a.weight) + ScoreOfFloor<kMost>(floor_b) * Rough(b.weight);
      StoreTruncated(&scores[i], (sum + Rough(0.5)) * Rough(per_weight));
      continue;
    }
    for (size_t j = i; j < i + 16; j += 8) {
      const __m512d first = Percent<kMost>(a, j);
      const __m512d second = Percent<kMost>(b, j);
      const __m512d mean = (first * Splat(a.weight) + second * Splat(b.weight) + Splat(0.5)) * Splat(per_weight);
      StoreTruncated(&scores[j], _mm512_mask_blend_pd(HasBoth(a, b, j), first + second, mean));
    }
  }
}

BERTH_AVX512 void Allocation(const Demand& a, const Demand& b, bool most, std::span<int32_t> scores) {
  most ? AllocationOf<true>(a, b, scores) : AllocationOf<false>(a, b, scores);
}

BERTH_AVX512 __m512d Share(const Demand& demand, size_t i) {
  return _mm512_min_pd((Load(demand.requested + i) + Splat(demand.wanted)) / Load(demand.allocatable + i), Splat(1));
}

BERTH_AVX512 void Balance(const Demand& first, const Demand& second, std::span<int32_t> scores) {
  const Demand a = first;
  const Demand b = second;
  for (size_t i = 0; i < scores.size(); i += 16) {
    const __m512 estimate = Rough(100) - _mm512_abs_ps(RoughPercent(a, i, 100) - RoughPercent(b, i, 100)) * Rough(0.5);
    const __m512 floor = _mm512_floor_ps(estimate);
    if (IsClear(estimate, floor) == kEveryLane) [[likely]] {
      StoreTruncated(&scores[i], floor);
      continue;
    }
    for (size_t j = i; j < i + 16; j += 8) {
      const __m512d gap = _mm512_maskz_mov_pd(HasBoth(a, b, j), _mm512_abs_pd(Share(a, j) - Share(b, j)));
      StoreTruncated(&scores[j], (Splat(1) - gap * Splat(0.5)) * Splat(100));
    }
  }
}

BERTH_AVX512 __m512i Weigh(const WeightedScores& column, size_t i) {
  return _mm512_mullo_epi32(_mm512_loadu_si512(column.scores + i), _mm512_set1_epi32(column.weight));
}

BERTH_AVX512 void Accumulate(int32_t* totals, __m512i weighted) {
  _mm512_storeu_si512(totals, _mm512_add_epi32(_mm512_loadu_si512(totals), weighted));
}

BERTH_AVX512 void AddWeighted(const int32_t* scores, int32_t weight, std::span<int32_t> totals) {
  for (size_t i = 0; i < totals.size(); i += 16) Accumulate(&totals[i], Weigh({scores, weight}, i));
}

BERTH_AVX512 __m256i Normalize(const double* raw, const Normalization& how) {
  const __m512d score = (Splat(how.scale) * Load(raw) + Splat(how.offset)) / Splat(how.divisor) * Splat(how.factor);
  return _mm512_cvttpd_epi32(_mm512_min_pd(_mm512_max_pd(score, Splat(0)), Splat(100)));
}

BERTH_AVX512 void AddNormalized(const double* raw, const Normalization& given, int32_t weight,
                                std::span<int32_t> totals) {
  const Normalization how = given;
  for (size_t i = 0; i < totals.size(); i += 16) {
    const __m512i scores =
        _mm512_inserti64x4(_mm512_castsi256_si512(Normalize(raw + i, how)), Normalize(raw + i + 8, how), 1);
    Accumulate(&totals[i], _mm512_mullo_epi32(scores, _mm512_set1_epi32(weight)));
  }
}

BERTH_AVX512 void Round(std::span<double> raw) {
  for (size_t i = 0; i < raw.size(); i += 8) _mm512_storeu_pd(&raw[i], _mm512_floor_pd(Load(&raw[i]) + Splat(0.5)));
}

BERTH_AVX512 Range RangeOf(const double* raw, std::span<const uint64_t> mask) {
  __m512d low = Splat(std::numeric_limits<double>::infinity());
  __m512d high = -low;
  for (size_t word = 0; word < mask.size(); ++word) {
    for (size_t bit = 0; bit < 64 && mask[word] != 0; bit += 8) {
      const __m512d values = Load(raw + word * 64 + bit);
      const auto lanes = static_cast<__mmask8>(mask[word] >> bit);
      low = _mm512_mask_min_pd(low, lanes, low, values);
      high = _mm512_mask_max_pd(high, lanes, high, values);
    }
  }
  return {_mm512_reduce_min_pd(low), _mm512_reduce_max_pd(high)};
}

BERTH_AVX512 size_t BestOfSum(WeightedScores a, WeightedScores b, std::span<const uint64_t> mask) {
  const __m512i lowest = _mm512_set1_epi32(INT32_MIN);
  __m512i highest = lowest;
  __m512i first_word = _mm512_setzero_si512();
  for (size_t word = 0; word < mask.size(); ++word) {
    if (mask[word] == 0) continue;
    __m512i high = lowest;
#pragma GCC unroll 4
    for (size_t bit = 0; bit < 64; bit += 16) {
      const size_t i = word * 64 + bit;
      high = _mm512_mask_max_epi32(high, static_cast<__mmask16>(mask[word] >> bit), high,
                                   _mm512_add_epi32(Weigh(a, i), Weigh(b, i)));
    }
    first_word = _mm512_mask_set1_epi32(first_word, _mm512_cmpgt_epi32_mask(high, highest), static_cast<int>(word));
    highest = _mm512_max_epi32(highest, high);
  }
  const int32_t top = _mm512_reduce_max_epi32(highest);
  const size_t word =
      _mm512_mask_reduce_min_epi32(_mm512_cmpeq_epi32_mask(highest, _mm512_set1_epi32(top)), first_word);
  for (uint64_t bits = mask[word];; bits &= bits - 1) {
    const size_t i = word * 64 + std::countr_zero(bits);
    if (a.scores[i] * a.weight + b.scores[i] * b.weight == top) return i;
  }
}

BERTH_AVX512 size_t Best(const int32_t* totals, std::span<const uint64_t> mask) {
  return BestOfSum({totals, 1}, {totals, 0}, mask);
}

// Fit mostly skips its nodes, and so gains nothing.
Kernels WithFitOf(const Kernels& narrow) {
  return {narrow.fit, Allocation, Balance, AddWeighted, AddNormalized, Round, RangeOf, Best, BestOfSum};
}

}  // namespace
}  // namespace avx512

const Kernels* Avx512Kernels() {
  // The processors from before VBMI2 slow their clock when they run such loops.
  if (Avx2Kernels() == nullptr || !__builtin_cpu_supports("avx512vbmi2")) return nullptr;
  static const Kernels kWide = avx512::WithFitOf(*Avx2Kernels());
  return &kWide;
}

}  // namespace berth::framework

#pragma GCC diagnostic pop

#else

const berth::framework::Kernels* berth::framework::Avx512Kernels() { return nullptr; }

#endif
