// Rows from all over a training table, in memory. Every process gets the same ones, however the
// table is paged or divided, so whatever is computed from them needs no further agreement.
#pragma once

#include <vector>

#include "binning/training_table.h"
#include "core/workers.h"
#include "data/targets.h"

namespace gradwood {

class GatheredRows {
 public:
  // At most so many rows, with the values of those features. The targets must have no runs.
  GatheredRows(const TrainingTable& table, const Targets& targets, Span<const FeatureId> features,
               size_t most, const Workers& workers);

  size_t rows() const { return rows_; }
  double share() const { return share_; }  // of the table's rows
  Span<const double> values(size_t index) const { return {&values_[index * rows_], rows_}; }
  Targets targets() const { return {labels_, weights_, offsets_, {}, columns_, {}}; }

 private:
  size_t rows_ = 0;
  size_t columns_;  // of the labels
  double share_ = 1;
  std::vector<double> values_;
  std::vector<double> labels_;
  std::vector<double> weights_;
  std::vector<double> offsets_;
};

}  // namespace gradwood
