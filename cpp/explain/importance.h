// How much a forest relies on each feature, from its splits alone.
#pragma once

#include <cstddef>
#include <vector>

#include "model/model.h"

namespace gradwood {

// Totals over the splits that test each of the user's columns, or a feature derived from it.
struct Importance {
  std::vector<double> gain;
  std::vector<double> cover;
  std::vector<double> count;
};

inline Importance split_importance(const Model& model) {
  const std::vector<Sources> sources = model.schema.sources();
  const std::vector<double> zeros(model.schema.features.size());
  Importance totals{zeros, zeros, zeros};
  for (const Tree& tree : model.forest.trees) {
    if (tree.member == Tree::kOfResidualForest) continue;  // whose splits are random
    for (const Node& node : tree.nodes) {
      if (node.is_leaf()) continue;
      const auto [first, second] = sources[node.feature];
      const auto credit = [&](FeatureId column, double share) {
        totals.gain[column] += share * node.gain;
        totals.cover[column] += share * node.cover;
        totals.count[column] += share;
      };
      credit(first, first == second ? 1 : 0.5);
      if (first != second) credit(second, 0.5);
    }
  }
  return totals;
}

}  // namespace gradwood
