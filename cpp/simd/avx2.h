// The lane operations of portable.h for AVX2.
#pragma once

#include "simd/isa.h"

#ifdef GRADWOOD_X86_KERNELS

#include <immintrin.h>

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/bits.h"

#define GRADWOOD_AVX2 __attribute__((target("avx2,bmi,bmi2,popcnt")))

namespace gradwood {

// For each 8-bit mask, the positions of its set bits, a byte each.
inline constexpr std::array<uint64_t, 256> kSetBitPositions = [] {
  std::array<uint64_t, 256> positions{};
  for (size_t mask = 0; mask < 256; ++mask) {
    for (size_t bit = 8; bit-- > 0;) {
      if ((mask >> bit & 1U) != 0) positions[mask] = positions[mask] << 8U | bit;
    }
  }
  return positions;
}();

struct Avx2 {
  template <class Kernel>
  GRADWOOD_AVX2 __attribute__((flatten)) static auto run(const Kernel& kernel) {
    return kernel(Avx2{});
  }

  // AVX2 has no such conversion. Both halves are exact, so their sum is rounded just once.
  static double to_double(int64_t value) {
    const uint64_t biased = static_cast<uint64_t>(value) ^ uint64_t { 1 } << 63U;
    const auto high = bit_cast<double>(biased >> 32U | bit_cast<uint64_t>(0x1p84));
    const auto low = bit_cast<double>((biased & UINT32_MAX) | bit_cast<uint64_t>(0x1p52));
    return (high - (0x1p84 + 0x1p63 + 0x1p52)) + low;
  }

  GRADWOOD_AVX2 static uint32_t rank_in_16(const double* values, double x) {
    int mask = 0;
    for (int i = 0; i < 16; i += 4) {
      const __m256d four = _mm256_loadu_pd(values + i);
      mask |= _mm256_movemask_pd(_mm256_cmp_pd(four, _mm256_set1_pd(x), _CMP_LE_OQ)) << i;
    }
    return static_cast<uint32_t>(__builtin_popcount(static_cast<uint32_t>(mask)));
  }

  static constexpr size_t kRows = 8;

  GRADWOOD_AVX2 static size_t separate(const uint32_t* rows, const uint8_t* sides, uint32_t* left,
                                       uint32_t* right) {
    const auto mask = static_cast<uint32_t>(
        _mm_movemask_epi8(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(sides))));
    const __m256i ids = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(rows));
    store_chosen(left, ids, mask);
    store_chosen(right, ids, mask ^ 0xFFU);
    return static_cast<size_t>(__builtin_popcount(mask));
  }

 private:
  GRADWOOD_AVX2 static void store_chosen(uint32_t* to, __m256i ids, uint32_t mask) {
    const __m128i positions = _mm_cvtsi64_si128(static_cast<int64_t>(kSetBitPositions[mask]));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to),
                        _mm256_permutevar8x32_epi32(ids, _mm256_cvtepu8_epi32(positions)));
  }
};

}  // namespace gradwood

#endif
