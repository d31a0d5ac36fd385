// Finds the bins of a feature's values. Up to 255 cuts form a two-level tree of 16-way nodes, so a
// value takes two vector comparisons and no branch.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "binning/cuts.h"

namespace gradwood {

class BinSearch {
 public:
  BinSearch(const FeatureCuts& feature, uint32_t missing_bin)
      : feature_(&feature), missing_bin_(missing_bin) {
    const std::vector<double>& cuts = feature.cuts;
    if (feature.is_categorical() || cuts.size() >= size_t{kFan} * kFan) return;
    // A node holds 15 cuts and a NaN, which is never at or below a value. The root comes first and
    // has every sixteenth cut.
    nodes_.assign(kFan * (2 + cuts.size() / kFan), kMissing);
    for (size_t i = 0; i < cuts.size(); ++i) {
      nodes_[i % kFan == kFan - 1 ? i / kFan : kFan + i] = cuts[i];
    }
  }

  template <class Lanes>
  void find(Lanes /*lanes*/, const double* values, size_t count, uint32_t* __restrict bins) const {
    if (!nodes_.empty()) {
      const double* root = nodes_.data();
      for (size_t i = 0; i < count; ++i) {
        const uint32_t first = kFan * Lanes::rank_in_16(root, values[i]);
        bins[i] = first + Lanes::rank_in_16(root + kFan + first, values[i]);
      }
    } else if (feature_->is_categorical()) {
      const double categories = feature_->categories;
      for (size_t i = 0; i < count; ++i) {
        const double code = values[i] >= 0 && values[i] < categories ? values[i] : 0;
        bins[i] = static_cast<uint32_t>(static_cast<int32_t>(code));
      }
    } else {
      bisect(values, count, bins);
    }
    const uint32_t missing_bin = missing_bin_;
    for (size_t i = 0; i < count; ++i) bins[i] = std::isnan(values[i]) ? missing_bin : bins[i];
  }

 private:
  static constexpr uint32_t kFan = 16;

  // All the values take each step together, so that their loads overlap.
  void bisect(const double* values, size_t count, uint32_t* __restrict bins) const {
    const double* cuts = feature_->cuts.data();
    std::fill_n(bins, count, 0);
    for (auto left = static_cast<uint32_t>(feature_->cuts.size()); left > 0; left /= 2) {
      const uint32_t step = left - left / 2;
      for (size_t i = 0; i < count; ++i)
        bins[i] += step & -static_cast<uint32_t>(cuts[bins[i] + step - 1] <= values[i]);
    }
  }

  const FeatureCuts* feature_;
  uint32_t missing_bin_;
  std::vector<double> nodes_;
};

}  // namespace gradwood
