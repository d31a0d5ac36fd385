#include "data/column_stats.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr size_t kTileRows = 256;

void observe(ColumnStats& feature, double value, size_t times) {
  const bool missing = std::isnan(value);
  const int64_t key = ordered_key(value);
  // Selections by mask, since compilers do not vectorise a conditional minimum.
  const int64_t mask = -static_cast<int64_t>(missing);
  feature.lowest_key = std::min(feature.lowest_key, (key & ~mask) | (INT64_MAX & mask));
  feature.highest_key = std::max(feature.highest_key, (key & ~mask) | (INT64_MIN & mask));
  feature.missing += times & static_cast<size_t>(mask);
  feature.nonzeros += times & static_cast<size_t>(~mask & -static_cast<int64_t>(key != 0));
}

void merge(ColumnStats& into, const ColumnStats& other) {
  into.lowest_key = std::min(into.lowest_key, other.lowest_key);
  into.highest_key = std::max(into.highest_key, other.highest_key);
  into.missing += other.missing;
  into.nonzeros += other.nonzeros;
  into.stored += other.stored;
}

void dense_stats(const Table& table, Range rows, std::vector<ColumnStats>& features) {
  std::array<double, kTileRows> values{};
  for (FeatureId feature = 0; feature < features.size(); ++feature) {
    table.read(feature, rows, values.data());
    merge(features[feature], dispatch([&](auto) {
            ColumnStats tile;
            for (size_t i = 0; i < rows.size(); ++i) observe(tile, values[i], 1);
            return tile;
          }));
  }
}

void sparse_stats(const Table& table, Range rows, std::vector<ColumnStats>& features) {
  std::vector<double> values;
  for (size_t row = rows.begin; row < rows.end; ++row) {
    const Span<const int32_t> stored = table.stored(row, values);
    for (size_t i = 0; i < stored.size(); ++i) {
      ColumnStats& feature = features[static_cast<size_t>(stored[i])];
      observe(feature, values[i], 1);
      ++feature.stored;
    }
  }
}

}  // namespace

std::vector<ColumnStats> column_stats(const Table& table, const Workers& workers) {
  std::vector<std::vector<ColumnStats>> partial(workers.count());
  workers.for_blocks(
      table.rows(), kTileRows, table.values_per_row(), [&](Range rows, size_t worker) {
        partial[worker].resize(table.features());
        (table.is_sparse() ? sparse_stats : dense_stats)(table, rows, partial[worker]);
      });

  std::vector<ColumnStats> features(table.features());
  for (const auto& part : partial) {
    for (size_t feature = 0; feature < part.size(); ++feature)
      merge(features[feature], part[feature]);
  }
  for (FeatureId feature = 0; table.is_sparse() && feature < features.size(); ++feature) {
    const size_t absent = table.rows() - features[feature].stored;
    if (absent > 0) observe(features[feature], table.absent(feature), absent);
  }
  return features;
}

}  // namespace gradwood
