// Finds the best split that a histogram offers, trying a vector of bins at a time.
#pragma once

#include "binning/binned_table.h"
#include "grow/regulariser.h"
#include "grow/split_finder.h"
#include "hist/category_order.h"
#include "hist/histogram.h"

namespace gradwood {

// One worker's scratch space.
class alignas(kCacheLine) Scanner {
 public:
  Scanner(const BinnedTable& table, const TreeParams& params) : table_(&table), params_(&params) {}

  // The best split on any of these features that the leaf may test.
  Split scan(const Regulariser& regulariser, const OpenLeaf& leaf, Span<const FeatureId> features,
             Histogram& histogram);

 private:
  const BinnedTable* table_;
  const TreeParams* params_;
  CategoryOrder categories_;
};

}  // namespace gradwood
