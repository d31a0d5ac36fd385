// A sum of doubles that is the same however its terms are ordered and shared out (Demmel and Nguyen
// 2015). The range of doubles is cut at fixed powers of two into bands of 32 bits. Each term is
// sliced at those, and each band adds its slices as integers. Only the highest three bands count,
// so a term is kept to within 2^-64 of the largest.
#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <limits>

#include "core/bits.h"
#include "core/span.h"

namespace gradwood {

// It is all integers, and two are merged by adding them word by word.
struct OrderlessSum {
  static constexpr size_t kBands = 64;
  static constexpr size_t kKept = 3;
  static constexpr int kBandBits = 32;
  static constexpr int kLowestExponent = -1024;  // of the unit of band 0

  std::array<int64_t, kBands> slices{};
  std::array<int64_t, kBands> tops{};  // not 0 for a band that was some terms' highest
  int64_t rises = 0;                   // not 0 after +∞ or NaN
  int64_t falls = 0;                   // not 0 after −∞ or NaN

  void add(Span<const double> terms) {
    int64_t largest = 0;
    for (const double term : terms)
      largest = std::max(largest, bit_cast<int64_t>(term) & INT64_MAX);
    if (largest >= bit_cast<int64_t>(kHuge)) return add_huge(terms);
    const auto top =
        std::max(kKept - 1, static_cast<size_t>((largest >> kMantissaBits) + 3) / kBandBits);
    const double scale = std::ldexp(1.0, -exponent_of(top));
    std::array<int64_t, kKept> sums{};
    for (const double term : terms) {
      double rest = term * scale;
      for (int64_t& sum : sums) {
        sum += round_to_integer(rest);
        rest = (rest - ((rest + kRoundingShift) - kRoundingShift)) * 0x1p32;
      }
    }
    for (size_t i = 0; i < kKept; ++i) slices[top - i] += sums[i];
    ++tops[top];
  }

  void merge(const OrderlessSum& other) {
    for (size_t band = 0; band < kBands; ++band) {
      slices[band] += other.slices[band];
      tops[band] += other.tops[band];
    }
    rises += other.rises;
    falls += other.falls;
  }

  double value() const {
    constexpr double kInfinity = std::numeric_limits<double>::infinity();
    if (rises + falls > 0) return (rises > 0 ? kInfinity : 0) - (falls > 0 ? kInfinity : 0);
    size_t top = kBands - 1;
    while (top >= kKept && tops[top] == 0) --top;
    double sum = 0;
    for (size_t band = top + 1 - kKept; band <= top; ++band)
      sum += std::ldexp(static_cast<double>(slices[band]), exponent_of(band));
    return sum;
  }

 private:
  static constexpr double kHuge = 0x1p1020;  // from which a term counts as infinite

  static int exponent_of(size_t band) {
    return kLowestExponent + kBandBits * static_cast<int>(band);
  }

  void add_huge(Span<const double> terms) {
    for (const double term : terms) {
      rises += term < kHuge ? 0 : 1;
      falls += term > -kHuge ? 0 : 1;
    }
  }
};

}  // namespace gradwood
