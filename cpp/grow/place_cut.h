// A cut among the places of one of a bag's features, and the split that it stands for.
#pragma once

#include <cstdint>

#include "grow/bag.h"
#include "grow/split_finder.h"

namespace gradwood {

struct PlaceCut {
  double gain = 0;
  FeatureId feature = 0;
  uint32_t last = 0;  // the highest place on the left that has a row
  bool gaps_left = false;
  Sums below;  // the rows up to there, without the gaps
  Sums gaps;   // of an ordered feature
};

// `occupied` has the places of the node's rows, in any order and maybe repeated, and is reordered.
// Overwrites `split`, and the bag learns how to divide the node.
void split_at(const PlaceCut& cut, Span<uint32_t> occupied, const Site& site, Bag& bag,
              Split& split);

}  // namespace gradwood
