// A split restated for a binned table: which stored codes go left.
#pragma once

#include <cstdint>
#include <vector>

#include "data/binned_table.h"
#include "model/tree.h"

namespace gradwood {

class Route {
 public:
  Route(const BinnedTable& table, const Tree& tree, const Node& node);

  FeatureId feature() const { return feature_; }

  // A bit for each code of the feature's column. A listed feature's codes are its bins.
  const uint32_t* left_codes() const { return words_.data(); }
  bool goes_left(uint32_t code) const { return (words_[code / 32] >> code % 32 & 1U) != 0; }

 private:
  void add(Range codes);

  FeatureId feature_;
  std::vector<uint32_t> words_;
};

}  // namespace gradwood
