// From a grown tree to the one that is kept.
#pragma once

#include <vector>

#include "grow/grow.h"

namespace gradwood {

struct PrunedTree {
  Tree tree;
  std::vector<NodeId> homes;  // for each grown node, the kept node that has its rows
};

// Removes, bottom up, each split between two leaves that does not pay the leaf penalty, and those
// never confirmed. The rest is numbered level by level, whatever order it grew in.
PrunedTree prune(const GrownTree& grown, const Regulariser& regulariser);

// Puts its other child in the place of each split that sends fewer than `fewest` rows to one side.
// `rows` has each leaf's count.
Tree bypass_small_nodes(const Tree& tree, std::vector<int64_t> rows, int64_t fewest);

}  // namespace gradwood
