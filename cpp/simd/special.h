// Special functions from those of elementary.h, and so with the same bits on every machine.
#pragma once

#include "simd/elementary.h"

namespace gradwood {

constexpr double kLogRootTwoPi = 0.91893853320467274178;

// Both go up by the recurrence to where Stirling's series is good to 1e-13. They need x > 0.
constexpr int kGammaSteps = 10;

inline double log_gamma(double x) {
  constexpr std::array kSeries{1 / 12.0, -1 / 360.0, 1 / 1260.0, -1 / 1680.0, 1 / 1188.0};
  double product = 1;
  for (int step = 0; step < kGammaSteps && x < kGammaSteps; ++step) product *= x++;
  return (x - 0.5) * logarithm(x) - x + kLogRootTwoPi - logarithm(product) +
         polynomial<0, kSeries.size()>(kSeries, 1 / (x * x)) / x;
}

inline double digamma(double x) {
  constexpr std::array kSeries{1 / 12.0, -1 / 120.0, 1 / 252.0, -1 / 240.0, 1 / 132.0};
  double passed = 0;
  for (int step = 0; step < kGammaSteps && x < kGammaSteps; ++step) passed += 1 / x++;
  return logarithm(x) - 0.5 / x - passed -
         polynomial<0, kSeries.size()>(kSeries, 1 / (x * x)) / (x * x);
}

inline double normal_density(double z) { return exponential(-z * z / 2 - kLogRootTwoPi); }

// The normal's tail beyond z ≥ 0 over its density there: by a series, or far out by Laplace's
// continued fraction.
inline double mills_ratio(double z) {
  constexpr int kTerms = 36;
  double inner = 0;
  if (z < 3) {
    for (int k = kTerms; k > 0; --k) inner = (1 + inner) * (z * z / (2 * k + 1));
    return 0.5 / normal_density(z) - z * (1 + inner);
  }
  for (int k = kTerms; k > 0; --k) inner = k / (z + inner);
  return 1 / (z + inner);
}

}  // namespace gradwood
