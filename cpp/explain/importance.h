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
  const std::vector<FeatureId> sources = model.schema.sources();
  const std::vector<double> zeros(model.schema.features.size());
  Importance totals{zeros, zeros, zeros};
  for (const Tree& tree : model.forest.trees) {
    for (const Node& node : tree.nodes) {
      if (node.is_leaf()) continue;
      totals.gain[sources[node.feature]] += node.gain;
      totals.cover[sources[node.feature]] += node.cover;
      totals.count[sources[node.feature]] += 1;
    }
  }
  return totals;
}

}  // namespace gradwood
