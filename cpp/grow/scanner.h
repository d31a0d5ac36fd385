// Finds the best split that a histogram offers, trying a vector of bins at a time.
#pragma once

#include "data/binned_table.h"
#include "grow/histogram.h"
#include "grow/level_order.h"
#include "grow/regulariser.h"
#include "grow/split_finder.h"

namespace gradwood {

// One worker's scratch space.
class alignas(kCacheLine) Scanner {
 public:
  Scanner(const BinnedTable& table, const TreeParams& params) : table_(&table), params_(&params) {}

  // The best split on any of these features that the site may test.
  Split scan(const Regulariser& regulariser, const Site& site, Span<const FeatureId> features,
             Histogram& histogram);

 private:
  const BinnedTable* table_;
  const TreeParams* params_;
  LevelOrder levels_;
};

}  // namespace gradwood
