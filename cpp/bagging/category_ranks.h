// An order for a feature's categories that one tree of a forest keeps throughout: that of their
// mean gradients, as far as those can be trusted.
//
// Categories that are ranked by noise win splits that then fit only that noise. So the rows are
// dealt into two halves. How well the halves' means agree tells signal from noise, and each mean is
// shrunk to suit. Where there are many categories, only some trees rank them, the fewer the
// noisier.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <vector>

#include "core/span.h"
#include "grow/sums.h"
#include "simd/elementary.h"

namespace gradwood {

using Halves = std::array<Sums, 2>;

inline double mean_of(const Sums& sums) {
  return static_cast<double>(sums.grad) / static_cast<double>(sums.hess);
}
inline double rows_of(const Sums& sums) { return static_cast<double>(sums.rows); }

// The number of rows at which a category's mean is half signal; negative if there is no signal.
inline double rows_to_trust(Span<const Halves> categories, double centre) {
  double signal = 0;  // the variance of the true means, as a weighted sum
  double weight = 0;
  double noise = 0;  // that of one row, as a sum
  double count = 0;
  for (const auto& [a, b] : categories) {
    if (a.empty() || b.empty()) continue;
    const double rows = rows_of(a) * rows_of(b) / rows_of(a + b);
    signal += rows * (mean_of(a) - centre) * (mean_of(b) - centre);
    weight += rows;
    noise += rows * power<2>(mean_of(a) - mean_of(b));
    ++count;
  }
  return signal > 0 ? (noise / count) / (signal / weight) : -1;
}

// The categories from the lowest mean up, or none to leave them as they are. `chance` is from 0 to
// 1.
inline std::vector<uint32_t> rank_categories(Span<const Halves> categories, double chance) {
  constexpr size_t kFewCategories = 64;
  Sums total;
  for (const auto& [a, b] : categories) total = total + a + b;
  const double centre = mean_of(total);
  const double needed = rows_to_trust(categories, centre);
  if (needed < 0) return {};

  std::vector<double> means(categories.size());
  double trusted = 0;  // the rows' mean trust
  for (size_t category = 0; category < categories.size(); ++category) {
    const Sums sums = categories[category][0] + categories[category][1];
    if (sums.empty()) continue;
    const double trust = rows_of(sums) / (rows_of(sums) + needed);
    means[category] = trust < 0.25 ? 0 : trust * (mean_of(sums) - centre);
    trusted += trust * rows_of(sums) / rows_of(total);
  }
  if (categories.size() > kFewCategories && chance >= power<4>(trusted)) return {};

  std::vector<uint32_t> order(categories.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](uint32_t a, uint32_t b) { return means[a] < means[b]; });
  return order;
}

}  // namespace gradwood
