// How much a forest relies on each feature, from its splits alone.
#pragma once

#include <cstddef>
#include <vector>

#include "model/forest.h"

namespace gradwood {

// Totals over the splits that test each feature.
struct Importance {
  std::vector<double> gain;
  std::vector<double> cover;
  std::vector<double> count;
};

inline Importance split_importance(const Forest& forest, size_t features) {
  const std::vector<double> zeros(features);
  Importance totals{zeros, zeros, zeros};
  for (const Tree& tree : forest.trees) {
    for (const Node& node : tree.nodes) {
      if (node.is_leaf()) continue;
      totals.gain[node.feature] += node.gain;
      totals.cover[node.feature] += node.cover;
      totals.count[node.feature] += 1;
    }
  }
  return totals;
}

}  // namespace gradwood
