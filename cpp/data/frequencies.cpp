#include "data/frequencies.h"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace gradwood {
namespace {

constexpr double kLargeMajority = 0.6;

}  // namespace

Frequencies::Frequencies(const Table& table, const Workers& workers)
    : table_(table), sample_(table, {}), values_(table.features()), missing_(table.features()) {
  std::vector<Sample::Scratch> scratch(workers.count());
  const size_t cost = 10 * sample_.rows() * table.values_per_row();
  workers.for_each(values_.size(), cost, [&](size_t id, size_t worker) {
    sample_.distinct_values(static_cast<FeatureId>(id), scratch[worker], values_[id]);
    missing_[id] = static_cast<int64_t>(sample_.rows()) * kUnitWeight;
    for (const WeightedValue& each : values_[id]) missing_[id] -= each.weight;
  });
  for (FeatureId id = 0; id < values_.size(); ++id) {
    if (!table.is_sparse() || share(id, table.absent(id)) <= kLargeMajority)
      always_read_.push_back(id);
  }
}

bool Frequencies::is_whole(FeatureId id) const {
  return std::all_of(values_[id].begin(), values_[id].end(), [](const WeightedValue& each) {
    return each.value == std::trunc(each.value);
  });
}

bool Frequencies::is_spread(FeatureId id) const {
  int64_t heaviest = missing_[id];
  for (const WeightedValue& each : values_[id]) heaviest = std::max(heaviest, each.weight);
  return 10 * static_cast<size_t>(heaviest / kUnitWeight) <= sample_.rows();
}

size_t Frequencies::position(FeatureId id, double value) const {
  const auto is_below = [=](const WeightedValue& each) { return each.value < value; };
  return static_cast<size_t>(
      std::partition_point(values_[id].begin(), values_[id].end(), is_below) - values_[id].begin());
}

double Frequencies::rank(FeatureId id, double value) const {
  if (std::isnan(value)) return -1;
  return static_cast<double>(position(id, value)) / static_cast<double>(values_[id].size() + 1);
}

double Frequencies::share(FeatureId id, double value) const {
  const size_t found = position(id, value);
  int64_t weight = std::isnan(value) ? missing_[id] : 0;
  if (found < values_[id].size() && values_[id][found].value == value)
    weight = values_[id][found].weight;
  const int64_t rows = std::max<int64_t>(weight / kUnitWeight, 1);
  return static_cast<double>(rows) / static_cast<double>(sample_.rows());
}

void Frequencies::visit_row(RowId row, const std::function<void(FeatureId, double)>& visit) const {
  const Span<const int32_t> stored =
      table_.is_sparse() ? table_.stored_features(row) : Span<const int32_t>();
  std::vector<FeatureId> ids(stored.begin(), stored.end());
  const auto middle = ids.insert(ids.end(), always_read_.begin(), always_read_.end());
  std::inplace_merge(ids.begin(), middle, ids.end());
  ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
  for (const FeatureId id : ids) {
    if (const double own = share(id, table_.value(id, row)); own <= kLargeMajority) visit(id, own);
  }
}

}  // namespace gradwood
