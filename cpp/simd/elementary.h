// exp and log from additions, multiplications and one division. Unlike the C library's they
// vectorise, and they give the same bits on every machine. Both are good to a few last places.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/bits.h"

namespace gradwood {

// ln 2 in two parts; the first is short enough for its small multiples to be exact.
constexpr double kLn2High = 0x1.62e42fefp-1;
constexpr double kLn2Low = 0x1.473de6af278edp-34;

// x to a power of two. A loop here would keep GCC from vectorising its callers.
template <size_t kExponent>
double power(double x) {
  if constexpr (kExponent == 1) {
    return x;
  } else {
    return power<kExponent / 2>(x * x);
  }
}

// The sum of terms[first + i]·x^i over `count` terms, as a balanced tree to keep latency short.
template <size_t kFirst, size_t kCount, size_t kSize>
double polynomial(const std::array<double, kSize>& terms, [[maybe_unused]] double x) {
  if constexpr (kCount == 1) {
    return terms[kFirst];
  } else {
    constexpr size_t kHalf = size_t{1} << (bit_width(kCount - 1) - 1);
    return polynomial<kFirst, kHalf>(terms, x) +
           power<kHalf>(x) * polynomial<kFirst + kHalf, kCount - kHalf>(terms, x);
  }
}

// Arguments beyond ±708 count as ±708, so the result is always positive and finite.
inline double exponential(double x) {
  constexpr auto kTaylor = [] {
    std::array<double, 14> terms{1};
    for (size_t i = 1; i < terms.size(); ++i) terms[i] = terms[i - 1] / static_cast<double>(i);
    return terms;
  }();
  x = x < -708 ? -708 : x;
  x = x > 708 ? 708 : x;
  // e^x = 2^k · e^r, with |r| at most ½ ln 2.
  const double shifted = x * (1 / (kLn2High + kLn2Low)) + kRoundingShift;
  const double k = shifted - kRoundingShift;
  const double r = (x - k * kLn2High) - k * kLn2Low;
  const uint64_t two_to_k = (bit_cast<uint64_t>(shifted) + kExponentBias) << kMantissaBits;
  return polynomial<0, kTaylor.size()>(kTaylor, r) * bit_cast<double>(two_to_k);
}

// For positive, normal, finite x.
inline double logarithm(double x) {
  constexpr auto kAtanh = [] {
    std::array<double, 11> terms{};
    for (size_t i = 0; i < terms.size(); ++i) terms[i] = 2 / static_cast<double>(2 * i + 1);
    return terms;
  }();
  // x = 2^k · m with m between √½ and √2, and ln m = 2 atanh((m − 1) / (m + 1)).
  const auto bits = bit_cast<int64_t>(x);
  const int64_t k = (bits - bit_cast<int64_t>(0x1.6a09e667f3bcdp-1)) >> kMantissaBits;
  const auto m = bit_cast<double>(bits - k * (int64_t{1} << kMantissaBits));
  const double s = (m - 1) / (m + 1);
  const double ln_m = s * polynomial<0, kAtanh.size()>(kAtanh, s * s);
  return small_to_double(k) * kLn2High + (ln_m + small_to_double(k) * kLn2Low);
}

inline double sigmoid(double x) { return 1 / (1 + exponential(-x)); }

}  // namespace gradwood
