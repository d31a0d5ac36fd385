// How common each value of each feature is, by the sample that cuts are chosen from.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <vector>

#include "core/workers.h"
#include "data/sample.h"

namespace gradwood {

class Frequencies {
 public:
  Frequencies(const Table& table, const Workers& workers)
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

  size_t different_values(FeatureId id) const { return values_[id].size(); }

  // Whether nearly every row has a value of its own.
  bool is_unique(FeatureId id) const { return 10 * values_[id].size() > 9 * sample_.rows(); }

  bool is_whole(FeatureId id) const {
    return std::all_of(values_[id].begin(), values_[id].end(), [](const WeightedValue& each) {
      return each.value == std::trunc(each.value);
    });
  }

  // Whether no value, nor a missing one, has over a tenth of the rows.
  bool is_spread(FeatureId id) const {
    int64_t heaviest = missing_[id];
    for (const WeightedValue& each : values_[id]) heaviest = std::max(heaviest, each.weight);
    return 10 * static_cast<size_t>(heaviest / kUnitWeight) <= sample_.rows();
  }

  // The share of the feature's different values that lie below this one; -1 for a missing one.
  double rank(FeatureId id, double value) const {
    if (std::isnan(value)) return -1;
    return static_cast<double>(position(id, value)) / static_cast<double>(values_[id].size() + 1);
  }

  // Calls visit(feature, share) in order, with the share of the rows that have this row's value.
  // The value of a large majority says nothing, as the zeros of one-hot columns, and is left out.
  void visit_row(RowId row, const std::function<void(FeatureId, double)>& visit) const {
    const Span<const int32_t> stored =
        table_.is_sparse() ? table_.stored_features(row) : Span<const int32_t>();
    std::vector<FeatureId> ids(stored.begin(), stored.end());
    const auto middle = ids.insert(ids.end(), always_read_.begin(), always_read_.end());
    std::inplace_merge(ids.begin(), middle, ids.end());
    ids.erase(std::unique(ids.begin(), ids.end()), ids.end());
    for (const FeatureId id : ids) {
      if (const double own = share(id, table_.value(id, row)); own <= kLargeMajority)
        visit(id, own);
    }
  }

 private:
  static constexpr double kLargeMajority = 0.6;

  size_t position(FeatureId id, double value) const {
    const auto is_below = [=](const WeightedValue& each) { return each.value < value; };
    return static_cast<size_t>(
        std::partition_point(values_[id].begin(), values_[id].end(), is_below) -
        values_[id].begin());
  }

  double share(FeatureId id, double value) const {
    const size_t found = position(id, value);
    int64_t weight = std::isnan(value) ? missing_[id] : 0;
    if (found < values_[id].size() && values_[id][found].value == value)
      weight = values_[id][found].weight;
    const int64_t rows = std::max<int64_t>(weight / kUnitWeight, 1);
    return static_cast<double>(rows) / static_cast<double>(sample_.rows());
  }

  const Table& table_;
  const Sample sample_;
  std::vector<std::vector<WeightedValue>> values_;
  std::vector<int64_t> missing_;
  std::vector<FeatureId> always_read_;
};

}  // namespace gradwood
