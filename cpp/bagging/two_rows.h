// The cut of a node with two rows, of which a deep tree has many. All its cuts are the same, so the
// first feature that tells the rows apart will do.
#pragma once

#include <vector>

#include "bagging/ordinal_cut.h"

namespace gradwood {

// What parting the rows gains, or 0 if that is not allowed. No feature may be monotone.
double gain_of_two_rows(const Bag& bag, const OpenLeaf& leaf, const Regulariser& regulariser,
                        bool has_classes);

// Returns false if the rows have one ordinal. Otherwise sets all of `cut` but its gain.
bool cut_two_rows(const Bag& bag, NodeId node, FeatureId id, OrdinalCut& cut,
                  std::vector<uint32_t>& occupied);

}  // namespace gradwood
