// The one growth loop. Methods differ only in the finder that it is given.
#pragma once

#include "core/random.h"
#include "grow/regulariser.h"
#include "grow/sampling.h"
#include "grow/split_finder.h"

namespace gradwood {

// Nodes are numbered as the finder knows them, gains are in its units, and values are not yet set.
struct GrownTree {
  Tree tree;
  Marks confirmed;  // 1 for each node that has a split that belongs to the tree
};

GrownTree grow(SplitFinder& finder, const Sums& total, const TreeParams& params,
               const Regulariser& regulariser, FeatureSampler& features, RandomKey key);

}  // namespace gradwood
