// A cut among the ordinals of one of a bag's features, and the split that it stands for.
#pragma once

#include <cstdint>

#include "bagging/bag.h"
#include "grow/split_finder.h"

namespace gradwood {

struct OrdinalCut {
  double gain = 0;
  FeatureId feature = 0;
  uint32_t last = 0;  // the highest ordinal on the left that has a row
  bool missing_left = false;
  Sums below;    // the rows up to there, without the missing values
  Sums missing;  // of an ordered feature
};

// `occupied` has the ordinals of the node's rows, in any order and maybe repeated, and is
// reordered. Overwrites `split`, and the bag learns how to divide the node.
void split_at(const OrdinalCut& cut, Span<uint32_t> occupied, const OpenLeaf& leaf, Bag& bag,
              Split& split);

}  // namespace gradwood
