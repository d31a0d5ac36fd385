// How common each value of each feature is, by the sample that cuts are chosen from.
#pragma once

#include <functional>
#include <vector>

#include "core/workers.h"
#include "data/sample.h"

namespace gradwood {

class Frequencies {
 public:
  Frequencies(const Table& table, const Workers& workers);

  size_t different_values(FeatureId id) const { return values_[id].size(); }

  // Whether nearly every row has a value of its own.
  bool is_unique(FeatureId id) const { return 10 * values_[id].size() > 9 * sample_.rows(); }
  bool is_whole(FeatureId id) const;

  // Whether no value, nor a missing one, has over a tenth of the rows.
  bool is_spread(FeatureId id) const;

  // The share of the feature's different values that lie below this one; -1 for a missing one.
  double rank(FeatureId id, double value) const;

  // Calls visit(feature, share) in order, with the share of the rows that have this row's value.
  // The value of a large majority says nothing, as the zeros of one-hot columns, and is left out.
  void visit_row(RowId row, const std::function<void(FeatureId, double)>& visit) const;

 private:
  size_t position(FeatureId id, double value) const;
  double share(FeatureId id, double value) const;

  const Table& table_;
  const Sample sample_;
  std::vector<std::vector<WeightedValue>> values_;
  std::vector<int64_t> missing_;
  std::vector<FeatureId> always_read_;
};

}  // namespace gradwood
