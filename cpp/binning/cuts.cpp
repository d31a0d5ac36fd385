#include "binning/cuts.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "binning/rounding.h"
#include "core/float32.h"

namespace gradwood {
namespace {

// A column that is nearly all zeros or missing values gets bins in proportion to the rest of it, so
// that the size of a histogram follows the stored entries. One value in 16 is enough to earn every
// bin.
size_t bin_budget(const ColumnStats& feature, size_t rows, size_t max_bin) {
  constexpr size_t kFullShare = 16;
  const size_t earned = 1 + feature.nonzeros * max_bin * kFullShare / std::max<size_t>(rows, 1);
  const size_t budget = std::min(max_bin, std::max(earned, max_bin / kFullShare));
  return std::max<size_t>(budget, std::min<size_t>(max_bin, 16)) - (feature.missing > 0 ? 1 : 0);
}

// A rare value may be the only one that differs from the rest, and need not be in the sample.
void add_extremes(std::vector<WeightedValue>& values, const ColumnStats& feature) {
  if (!feature.has_values()) return;
  if (values.empty() || feature.lowest() < values.front().value) {
    values.insert(values.begin(), {feature.lowest(), 1});
  }
  if (feature.highest() > values.back().value) values.push_back({feature.highest(), 1});
}

void merge_roundings(std::vector<WeightedValue>& values) {
  const auto value_at = [&](size_t i) { return values[i].value; };
  const auto merge = [&](Range run) {
    for (size_t i = run.begin + 1; i < run.end; ++i)
      values[run.begin].weight += std::exchange(values[i].weight, 0);
  };
  for_roundings(values.size(), value_at, merge);
  merge(roundings_of_zero(values.size(), value_at));
  const auto is_merged = [](const WeightedValue& value) { return value.weight == 0; };
  values.erase(std::remove_if(values.begin(), values.end(), is_merged), values.end());
}

// As float32_edge(), but for any exponent, so that a column's units do not matter.
double edge_of(double value) {
  int exponent = 0;
  const double fraction = std::frexp(value, &exponent);
  return std::ldexp(float32_edge(fraction), exponent);
}

// Among many values, a cut may well move by a small part of its bin.
void move_to_edges(std::vector<double>& cuts, double lowest) {
  for (double& cut : cuts) {
    const double edge = edge_of(cut);
    if (cut - edge <= (cut - lowest) / 16) cut = edge;
    lowest = cut;
  }
}

// A heavy value would fill a bin alone. It gets one, and the light values share the rest evenly.
struct Shares {
  int64_t heavy_from = INT64_MAX;
  int64_t light_weight = 0;
  int64_t light_bins = 0;
};

Shares share_bins(const std::vector<WeightedValue>& values, int64_t bins) {
  // Setting heavy values aside makes the other bins lighter, which can make more values heavy.
  Shares shares;
  for (;;) {
    int64_t heaviest_light = 0;
    shares.light_weight = 0;
    shares.light_bins = bins;
    for (const WeightedValue& value : values) {
      const bool heavy = value.weight >= shares.heavy_from;
      shares.light_bins -= heavy ? 1 : 0;
      shares.light_weight += heavy ? 0 : value.weight;
      heaviest_light = std::max(heaviest_light, heavy ? 0 : value.weight);
    }
    const int64_t full_bin = shares.light_weight / shares.light_bins + 1;
    if (heaviest_light < full_bin) return shares;
    shares.heavy_from = full_bin;
  }
}

std::vector<double> cut_evenly(const std::vector<WeightedValue>& values, size_t bins) {
  std::vector<double> cuts;
  const auto cut_after = [&](size_t i) {
    cuts.push_back(midpoint(values[i].value, values[i + 1].value));
  };
  if (values.size() <= bins) {
    for (size_t i = 0; i + 1 < values.size(); ++i) cut_after(i);
    return cuts;
  }

  auto [heavy_from, weight_left, bins_left] = share_bins(values, static_cast<int64_t>(bins));
  int64_t filled = 0;
  int64_t full = weight_left / bins_left;
  for (size_t i = 0; i + 1 < values.size(); ++i) {
    if (values[i].weight >= heavy_from) {
      cut_after(i);
      continue;
    }
    filled += values[i].weight;
    const int64_t next = values[i + 1].weight;
    if (bins_left > 1 && (next >= heavy_from || filled + next / 2 >= full)) {
      cut_after(i);
      weight_left -= filled;
      full = weight_left / --bins_left;
      filled = 0;
    }
  }
  move_to_edges(cuts, values.front().value);
  return cuts;
}

}  // namespace

double midpoint(double low, double high) {
  const double halfway = low / 2 + high / 2;
  const double middle = halfway > low ? halfway : high;
  if (const double edge = edge_of(middle); edge > low) return edge;
  const double last_edge = edge_of(high);
  return last_edge > low && middle != 0 ? last_edge : middle;
}

Cuts choose_cuts(const Sample& sample, size_t rows, Span<const ColumnStats> stats,
                 Span<const uint32_t> categories, uint32_t max_bin, const Workers& workers) {
  const Table& table = sample.table();
  std::vector<Sample::Scratch> scratch(workers.count());
  std::vector<std::vector<WeightedValue>> distinct(workers.count());
  Cuts cuts(table.features());
  const size_t cost = 10 * sample.rows() * table.values_per_row();
  workers.for_each(table.features(), cost, [&](size_t feature, size_t worker) {
    cuts[feature].categories = categories[feature];
    if (cuts[feature].is_categorical()) return;
    // Taken out and put back, since neighbouring workers' vectors share a cache line.
    std::vector<WeightedValue> values = std::move(distinct[worker]);
    sample.distinct_values(static_cast<FeatureId>(feature), scratch[worker], values);
    add_extremes(values, stats[feature]);
    merge_roundings(values);
    cuts[feature].cuts = cut_evenly(values, bin_budget(stats[feature], rows, max_bin));
    distinct[worker] = std::move(values);
  });
  return cuts;
}

}  // namespace gradwood
