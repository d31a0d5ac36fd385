// The lane operations of portable.h for AVX-512.
#pragma once

#include "simd/isa.h"

#ifdef GRADWOOD_X86_KERNELS

#include <immintrin.h>

#include <cstddef>
#include <cstdint>

#define GRADWOOD_AVX512 \
  __attribute__((target("avx2,bmi,bmi2,popcnt,avx512f,avx512dq,avx512bw,avx512vl")))

namespace gradwood {

struct Avx512 {
  template <class Kernel>
  GRADWOOD_AVX512 __attribute__((flatten)) static auto run(const Kernel& kernel) {
    return kernel(Avx512{});
  }

  static double to_double(int64_t value) { return static_cast<double>(value); }

  GRADWOOD_AVX512 static uint32_t rank_in_16(const double* values, double x) {
    const __mmask8 low = _mm512_cmp_pd_mask(_mm512_set1_pd(x), _mm512_loadu_pd(values), _CMP_GE_OQ);
    const __mmask8 high =
        _mm512_cmp_pd_mask(_mm512_set1_pd(x), _mm512_loadu_pd(values + 8), _CMP_GE_OQ);
    return static_cast<uint32_t>(__builtin_popcount(_mm512_kunpackb(high, low)));
  }

  static constexpr size_t kRows = 16;

  GRADWOOD_AVX512 static size_t separate(const uint32_t* rows, const uint8_t* sides, uint32_t* left,
                                         uint32_t* right) {
    const __mmask16 mask =
        _mm_movepi8_mask(_mm_loadu_si128(reinterpret_cast<const __m128i*>(sides)));
    // Compressing straight into memory is many times slower on AMD processors.
    const __m512i ids = _mm512_loadu_si512(rows);
    _mm512_storeu_si512(left, _mm512_maskz_compress_epi32(mask, ids));
    _mm512_storeu_si512(right, _mm512_maskz_compress_epi32(_knot_mask16(mask), ids));
    return static_cast<size_t>(__builtin_popcount(mask));
  }
};

}  // namespace gradwood

#endif
