// Trees that add up. A margin is its base, plus the row's offset, plus each tree's leaf in turn.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "model/tree.h"

namespace gradwood {

struct Forest {
  std::vector<double> base;  // one for each output
  std::vector<Tree> trees;   // by round

  size_t outputs() const { return base.size(); }
  size_t rounds() const { return trees.empty() ? 0 : size_t{trees.back().round} + 1; }

  // How many trees the first `count` rounds have.
  size_t trees_in(size_t count) const {
    const auto is_early = [count](const Tree& tree) { return tree.round < count; };
    return static_cast<size_t>(std::partition_point(trees.begin(), trees.end(), is_early) -
                               trees.begin());
  }
};

}  // namespace gradwood
