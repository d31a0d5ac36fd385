// A table with what the split finders need of it. It is made once and serves any number of
// trainings.
#pragma once

#include <optional>

#include "data/binned_table.h"
#include "data/column_blocks.h"

namespace gradwood {

class TrainingTable {
 public:
  // For the histogram method. `values` must outlive this.
  TrainingTable(const Table& values, Span<const double> weights, Span<const uint32_t> levels,
                uint32_t max_bin, const Workers& workers)
      : values_(values), bins_(values, weights, levels, max_bin, workers) {}

  // For the exact and approximate methods.
  TrainingTable(const Table& values, Span<const uint32_t> levels, const Workers& workers)
      : values_(values),
        blocks_(std::in_place, values, levels, workers),
        bins_(values, *blocks_, workers) {}

  // For the histogram method on some rows of `whole`, whose values are `values`.
  TrainingTable(const Table& values, const TrainingTable& whole, Span<const RowId> rows,
                const Workers& workers)
      : values_(values), bins_(whole.bins_, rows, workers) {}

  const Table& values() const { return values_; }
  const ColumnBlocks& blocks() const { return blocks_.value(); }
  const BinnedTable& bins() const { return bins_; }

 private:
  const Table& values_;
  std::optional<ColumnBlocks> blocks_;
  BinnedTable bins_;
};

}  // namespace gradwood
