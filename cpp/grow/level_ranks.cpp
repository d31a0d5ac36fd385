#include "grow/level_ranks.h"

#include <algorithm>
#include <numeric>

#include "simd/elementary.h"

namespace gradwood {
namespace {

constexpr size_t kFewLevels = 64;

double mean_of(const Sums& sums) {
  return static_cast<double>(sums.grad) / static_cast<double>(sums.hess);
}
double rows_of(const Sums& sums) { return static_cast<double>(sums.rows); }

// The number of rows at which a category's mean is half signal; negative if there is no signal.
double rows_to_trust(Span<const Halves> levels, double centre) {
  double signal = 0;  // the variance of the true means, as a weighted sum
  double weight = 0;
  double noise = 0;  // that of one row, as a sum
  double count = 0;
  for (const auto& [a, b] : levels) {
    if (a.empty() || b.empty()) continue;
    const double rows = rows_of(a) * rows_of(b) / rows_of(a + b);
    signal += rows * (mean_of(a) - centre) * (mean_of(b) - centre);
    weight += rows;
    noise += rows * power<2>(mean_of(a) - mean_of(b));
    ++count;
  }
  return signal > 0 ? (noise / count) / (signal / weight) : -1;
}

}  // namespace

std::vector<uint32_t> rank_levels(Span<const Halves> levels, double lot) {
  Sums total;
  for (const auto& [a, b] : levels) total = total + a + b;
  const double centre = mean_of(total);
  const double needed = rows_to_trust(levels, centre);
  if (needed < 0) return {};

  std::vector<double> means(levels.size());
  double trusted = 0;  // the rows' mean trust
  for (size_t level = 0; level < levels.size(); ++level) {
    const Sums sums = levels[level][0] + levels[level][1];
    if (sums.empty()) continue;
    const double trust = rows_of(sums) / (rows_of(sums) + needed);
    means[level] = trust < 0.25 ? 0 : trust * (mean_of(sums) - centre);
    trusted += trust * rows_of(sums) / rows_of(total);
  }
  if (levels.size() > kFewLevels && lot >= power<4>(trusted)) return {};

  std::vector<uint32_t> order(levels.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](uint32_t a, uint32_t b) { return means[a] < means[b]; });
  return order;
}

}  // namespace gradwood
