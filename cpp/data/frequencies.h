// How common each value of each feature is, by the sample that cuts are chosen from.
#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

#include "core/workers.h"
#include "data/sample.h"

namespace gradwood {

class Frequencies {
 public:
  Frequencies(const Table& table, const Workers& workers)
      : table_(table), sample_(table, {}), features_(table.features()) {
    std::vector<Sample::Scratch> scratch(workers.count());
    std::vector<std::vector<WeightedValue>> distinct(workers.count());
    const size_t cost = 10 * sample_.rows() * table.values_per_row();
    workers.for_each(features_.size(), cost, [&](size_t id, size_t worker) {
      std::vector<WeightedValue> values = std::move(distinct[worker]);
      sample_.distinct_values(static_cast<FeatureId>(id), scratch[worker], values);
      features_[id] = summarise(values);
      distinct[worker] = std::move(values);
    });
    for (FeatureId id = 0; id < features_.size(); ++id) {
      if (!table.is_sparse() || share(id, table.absent(id)) <= kLargeMajority)
        always_read_.push_back(id);
    }
  }

  size_t different_values(FeatureId id) const { return features_[id].count; }

  // Whether nearly every row has a value of its own.
  bool is_unique(FeatureId id) const { return 10 * different_values(id) > 9 * sample_.rows(); }

  bool is_whole(FeatureId id) const { return features_[id].is_whole; }

  // Whether no value, nor a missing one, has over a tenth of the rows.
  bool is_spread(FeatureId id) const {
    int64_t heaviest = std::max(features_[id].missing, kUnitWeight);
    for (const WeightedValue& each : features_[id].repeated)
      heaviest = std::max(heaviest, each.weight);
    return 10 * static_cast<size_t>(heaviest / kUnitWeight) <= sample_.rows();
  }

  // About the share of the feature's different values that lie below this one; −1 for a missing
  // one.
  double rank(FeatureId id, double value) const {
    const std::vector<double>& marks = features_[id].quantiles;
    size_t below = 0;
    for (size_t left = marks.size(); left > 0; left /= 2) {
      const size_t step = left - left / 2;
      below += static_cast<size_t>(marks[below + step - 1] < value) * step;
    }
    return std::isnan(value) ? -1
                             : static_cast<double>(below) / static_cast<double>(marks.size() + 1);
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

  struct Summary {
    size_t count = 0;
    bool is_whole = true;
    int64_t missing = 0;                  // their weight
    std::vector<WeightedValue> repeated;  // the values that several rows have
    std::vector<double> quantiles;        // of the different values
  };

  Summary summarise(const std::vector<WeightedValue>& values) const {
    constexpr size_t kMostQuantiles = 1023;
    Summary summary{
        values.size(), true, static_cast<int64_t>(sample_.rows()) * kUnitWeight, {}, {}};
    for (const WeightedValue& each : values) {
      summary.is_whole = summary.is_whole && each.value == std::trunc(each.value);
      summary.missing -= each.weight;
      if (each.weight > kUnitWeight) summary.repeated.push_back(each);
    }
    const size_t quantiles = std::min(values.size(), kMostQuantiles);
    for (size_t i = 0; i < quantiles; ++i)
      summary.quantiles.push_back(values[i * values.size() / quantiles].value);
    return summary;
  }

  double share(FeatureId id, double value) const {
    const std::vector<WeightedValue>& values = features_[id].repeated;
    const auto is_below = [=](const WeightedValue& each) { return each.value < value; };
    const auto found = std::partition_point(values.begin(), values.end(), is_below);
    int64_t weight = std::isnan(value) ? features_[id].missing : 0;
    if (found != values.end() && found->value == value) weight = found->weight;
    const int64_t rows = std::max<int64_t>(weight / kUnitWeight, 1);
    return static_cast<double>(rows) / static_cast<double>(sample_.rows());
  }

  const Table& table_;
  const Sample sample_;
  std::vector<Summary> features_;
  std::vector<FeatureId> always_read_;
};

}  // namespace gradwood
