// The growth loop. Methods differ only in the finder that it is given.
#pragma once

#include "core/random.h"
#include "grow/regulariser.h"
#include "grow/sampling.h"
#include "grow/split_finder.h"

namespace gradwood {

// Nodes are numbered as the finder knows them, gains are in its units, and values are not yet set.
struct GrownTree {
  Tree tree;
  Marks confirmed;  // for each split, 1 if it belongs to the tree
};

GrownTree grow(SplitFinder& finder, const Sums& total, const TreeParams& params,
               const Regulariser& regulariser, FeatureSampler& features, RandomKey key);

// A node at a time, so that a small branch is finished while its rows are in the fastest cache. A
// limit on the leaves dictates another order, and then this is grow().
GrownTree grow_depth_first(NodeFinder& finder, const Sums& total, const TreeParams& params,
                           const Regulariser& regulariser, FeatureSampler& features, RandomKey key);

}  // namespace gradwood
