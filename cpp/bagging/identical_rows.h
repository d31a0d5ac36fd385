// Rows that no tree can tell apart, since they have the same bins and the same labels. A learner
// may treat them as one. They are found by a 64-bit hash.
#pragma once

#include <vector>

#include "binning/binned_table.h"
#include "data/targets.h"

namespace gradwood {

struct IdenticalRows {
  IdenticalRows(const BinnedTable& table, const Targets& targets);

  // Puts the sets in the order of their rows' keys.
  void sort_by(Span<const double> keys);

  std::vector<RowId> firsts;     // of each set of identical rows, ascending unless sorted
  std::vector<uint32_t> set_of;  // each row
};

}  // namespace gradwood
