// The players among which Shapley values divide a margin.
#pragma once

#include <algorithm>
#include <set>
#include <vector>

#include "model/schema.h"
#include "predict/tile.h"

namespace gradwood {

// A column with the features derived from it alone is one player. The features of two columns are
// another, whose credit those columns share equally. Only those that a forest tests take part.
struct Players {
  Players(const UsedFeatures& used, const Schema& schema) {
    const std::vector<Sources> all = schema.sources();
    std::set<Sources> distinct;
    std::set<FeatureId> credited;
    for (const FeatureId id : used.ids) {
      distinct.insert(all[id]);
      credited.insert({all[id].first, all[id].second});
    }
    sources.assign(distinct.begin(), distinct.end());
    columns.assign(credited.begin(), credited.end());
    for (const Sources& each : all) {
      const auto found = std::lower_bound(sources.begin(), sources.end(), each);
      positions.push_back(static_cast<uint32_t>(found - sources.begin()));
    }
  }

  size_t size() const { return sources.size(); }

  // Adds a player's credit to its columns', which lie `step` apart.
  void share(size_t player, double credit, double* values, size_t step) const {
    const auto [first, second] = sources[player];
    values[first * step] += first == second ? credit : credit / 2;
    if (first != second) values[second * step] += credit / 2;
  }

  std::vector<Sources> sources;     // of each player
  std::vector<FeatureId> columns;   // of any
  std::vector<uint32_t> positions;  // of each feature's player
};

}  // namespace gradwood
