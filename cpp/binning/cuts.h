// Where each feature's values are divided into bins. A value's bin is the number of cuts at or
// below it, so `value < cut` separates whole bins. A category is its own bin.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "core/span.h"
#include "core/workers.h"
#include "data/column_stats.h"
#include "data/sample.h"

namespace gradwood {

struct FeatureCuts {
  std::vector<double> cuts;  // ascending; empty for categories
  uint32_t categories = 0;   // 0 for an ordered feature

  bool operator==(const FeatureCuts& other) const {
    return cuts == other.cuts && categories == other.categories;
  }
  bool is_categorical() const { return categories > 0; }

  // Of an ordered feature's value that is not missing.
  uint32_t bin_of(double value) const {
    return static_cast<uint32_t>(std::upper_bound(cuts.begin(), cuts.end(), value) - cuts.begin());
  }

  // Without the bin for missing values.
  uint32_t value_bins() const {
    return is_categorical() ? categories : static_cast<uint32_t>(cuts.size()) + 1;
  }
};

using Cuts = std::vector<FeatureCuts>;

// Cuts at weighted quantiles, for a table of so many `rows`. `max_bin` counts the bin for missing
// values, and `categories` has each feature's number of categories, or 0.
Cuts choose_cuts(const Sample& sample, size_t rows, Span<const ColumnStats> stats,
                 Span<const uint32_t> categories, uint32_t max_bin, const Workers& workers);

// A threshold t with low < t <= high, about halfway. Unless the two round to one float32, t is one
// at which a value and its float32 copy always go the same way.
double midpoint(double low, double high);

}  // namespace gradwood
