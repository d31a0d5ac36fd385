// Finds the best split that a histogram offers, trying a vector of bins at a time.
#pragma once

#include <cstdint>
#include <vector>

#include "data/binned_table.h"
#include "grow/histogram.h"
#include "grow/regulariser.h"
#include "grow/split_finder.h"

namespace gradwood {

// One worker's scratch space.
class alignas(kCacheLine) Scanner {
 public:
  explicit Scanner(const BinnedTable& table) : table_(&table) {}

  // The best split on any of these features that the site may test.
  Split scan(const Regulariser& regulariser, const Site& site, Span<const FeatureId> features,
             Histogram& histogram);

 private:
  size_t rank_levels(const FeatureLayout& feature, RunningSums bins);
  Split split_levels(const FeatureLayout& feature, const Sums& total, size_t cut,
                     RunningSums ranked) const;

  const BinnedTable* table_;
  std::vector<int64_t> ranking_;  // the levels present, each under its sort key
  std::vector<int64_t> spare_;
  Histogram ranked_;
};

}  // namespace gradwood
