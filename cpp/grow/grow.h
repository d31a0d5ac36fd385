// The one growth loop. Methods differ only in the finder that it is given.
#pragma once

#include <vector>

#include "core/random.h"
#include "grow/regulariser.h"
#include "grow/sampling.h"
#include "grow/split_finder.h"

namespace gradwood {

// Nodes are numbered as the finder knows them, gains are in its units, and values are not yet set.
struct GrownTree {
  Tree tree;
  std::vector<bool> confirmed;  // for each node, whether it has a split that belongs to the tree
};

GrownTree grow(SplitFinder& finder, const Sums& total, const TreeParams& params,
               const Regulariser& regulariser, FeatureSampler& features, RandomKey key);

}  // namespace gradwood
