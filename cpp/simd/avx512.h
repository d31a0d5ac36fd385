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

  template <class Code>
  GRADWOOD_AVX512 static uint32_t are_in_set(const Code* column, const uint32_t* rows,
                                             const uint32_t* set) {
    const __m512i codes = gather(column, _mm512_loadu_si512(rows));
    const __m512i index = _mm512_maskz_srli_epi32(kAll, codes, 5);
    __m512i words;
    if constexpr (sizeof(Code) == 1) {
      // With the set in both halves, the bytes gathered in excess make no difference.
      const __m256i half = _mm256_loadu_si256(reinterpret_cast<const __m256i*>(set));
      words = _mm512_maskz_permutexvar_epi32(kAll, index, _mm512_maskz_broadcast_i32x8(kAll, half));
    } else {
      words = gather(set, index);
    }
    return _mm512_test_epi32_mask(_mm512_maskz_rorv_epi32(kAll, words, codes),
                                  _mm512_set1_epi32(1));
  }

  GRADWOOD_AVX512 static size_t separate(const uint32_t* rows, uint32_t mask, uint32_t* left,
                                         uint32_t* right) {
    // Compressing straight into memory is many times slower on AMD processors.
    const __m512i ids = _mm512_loadu_si512(rows);
    _mm512_storeu_si512(left, _mm512_maskz_compress_epi32(static_cast<__mmask16>(mask), ids));
    _mm512_storeu_si512(right, _mm512_maskz_compress_epi32(static_cast<__mmask16>(~mask), ids));
    return static_cast<size_t>(__builtin_popcount(mask));
  }

 private:
  // The unmasked intrinsics compile to the same code, but make GCC 12 warn about its own header.
  static constexpr __mmask16 kAll = 0xFFFF;

  template <class T>
  GRADWOOD_AVX512 static __m512i gather(const T* from, __m512i index) {
    return _mm512_mask_i32gather_epi32(_mm512_setzero_si512(), kAll, index, from, sizeof(T));
  }
};

}  // namespace gradwood

#endif
