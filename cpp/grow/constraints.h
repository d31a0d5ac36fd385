// Monotone and interaction constraints.
//
// Under a monotone split, every leaf on one side must be at most every leaf on the other. So the
// middle of the two children's values becomes a bound on all that grows from each.
#pragma once

#include <utility>

#include "grow/regulariser.h"
#include "grow/sampling.h"
#include "model/tree.h"

namespace gradwood {

// The direction that a split must keep. Missing values have no order, so a split that only sets
// them apart is free.
int direction_of(const Node& split, Span<const int8_t> directions);

// The bounds of the left and the right child.
std::pair<Bounds, Bounds> divide_bounds(Bounds parent, int direction, double middle);

// Clamps values until the tree is monotone. A tree that already is stays as it is.
void hold_monotone(Tree& tree, Span<const int8_t> directions);

// The features that may follow those on a path from the root.
Marks allowed_after(Span<const FeatureId> path, const TreeParams& params, size_t features);

}  // namespace gradwood
