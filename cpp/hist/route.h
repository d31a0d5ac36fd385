// A split restated for a binned table: which stored codes go left.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <vector>

#include "binning/binned_table.h"
#include "model/tree.h"

namespace gradwood {

constexpr uint8_t kLeft = 0xFF;
constexpr uint8_t kRight = 0;
constexpr uint8_t kByValue = 1;  // the threshold lies inside the bin

struct Route {
  std::vector<uint8_t> sides;  // for each code of the feature's column, or bin of a listed feature
  bool needs_values = false;
};

// Overwrites `route`, and so reuses its memory.
inline void find_route(const BinnedTable& table, const Tree& tree, const Node& node, Route& route) {
  const FeatureLayout& feature = table.layout().features[node.feature];

  // In a shared slot, a run of bins is a run of codes for each value of the higher digits.
  const size_t place = feature.place_value;
  const size_t period = place * feature.bins();
  const size_t codes =
      feature.storage == Storage::kBytes ? table.layout().slots[feature.column].codes : period;
  route.sides.assign(codes, kRight);
  route.needs_values = false;
  const auto send = [&, sides = route.sides.data()](size_t first_bin, size_t end_bin,
                                                    uint8_t side) {
    for (uint8_t* base = sides; base < sides + codes; base += period) {
      std::fill(base + first_bin * place, base + end_bin * place, side);
    }
  };

  if (node.category_count == 0 && node.threshold > -std::numeric_limits<double>::infinity()) {
    const FeatureCuts& cuts = table.cuts()[node.feature];
    const size_t bin = cuts.bin_of(node.threshold);
    send(0, bin, kLeft);
    route.needs_values = bin == 0 || cuts.cuts[bin - 1] != node.threshold;
    if (route.needs_values) send(bin, bin + 1, kByValue);
  }
  for (const size_t category : tree.left_categories(node)) send(category, category + 1, kLeft);
  if (node.missing_left) send(feature.value_bins, feature.bins(), kLeft);
}

}  // namespace gradwood
