// A totally randomised tree (Geurts, Ernst and Wehenkel 2006): each split parts two random rows by
// a random feature, whatever their labels.
#pragma once

#include <cstdint>
#include <vector>

#include "binning/cuts.h"
#include "core/random.h"
#include "model/tree.h"

namespace gradwood {

struct BinnedColumn {
  FeatureId feature = 0;
  const FeatureCuts* cuts = nullptr;
  std::vector<uint32_t> bins;  // of each row. Missing values have the one after the others
};

// Its nodes have no values yet.
struct RandomTree {
  Tree tree;
  std::vector<RowId> rows;
  std::vector<Range> ranges;  // of those rows, for each node

  Span<const RowId> rows_of(NodeId id) const {
    return {rows.data() + ranges[id].begin, ranges[id].size()};
  }
};

// A node is split until no column tells its rows apart, or their `losses` add up to less than 1.
RandomTree grow_random_tree(Span<const BinnedColumn> columns, std::vector<RowId> rows,
                            Span<const double> losses, RandomKey key);

}  // namespace gradwood
