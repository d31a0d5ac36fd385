// Makes a histogram of some rows. Their gradients are added to packed cells, which are then turned
// into running sums and drained into the histogram.
#pragma once

#include <cstddef>

#include "binning/binned_table.h"
#include "core/buffer.h"
#include "grow/fixed_gradients.h"
#include "hist/histogram.h"

namespace gradwood {

// One worker's scratch space.
class alignas(kCacheLine) Accumulator {
 public:
  explicit Accumulator(const BinnedTable& table);

  // Where to put the ids of so many rows, at most kCellRows.
  RowId* room_for(size_t count);

  // Moves those of the first `count` rows whose gradient is positive to the front, and counts them.
  size_t bring_positive_forward(size_t count, const FixedGradients& gradients);

  // Adds up some of those rows for one group of features. They are numbered within the page.
  void add_up(const BinnedTable& page, size_t group, Range positions,
              const FixedGradients& gradients);

  // Puts some of the group's bins into a histogram, or adds them to what is there.
  void drain(size_t group, Range bins, const FixedGradients& gradients, bool adds, bool is_positive,
             Histogram& histogram);

 private:
  template <class Cell>
  Cell* cells(size_t count);

  const BinnedTable* table_;
  Buffer<RowId> rows_;
  Buffer<RowId> spare_;
  Buffer<std::byte> cells_;
};

}  // namespace gradwood
