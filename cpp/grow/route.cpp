#include "grow/route.h"

#include <algorithm>

namespace gradwood {

Route route_of(const BinnedTable& table, const Tree& tree, const Node& node) {
  const FeatureLayout& feature = table.layout().features[node.feature];

  // In a shared slot, a run of bins is a run of codes for each value of the higher digits.
  const size_t place = feature.place_value;
  const size_t period = place * feature.bins();
  const size_t codes =
      feature.storage == Storage::kBytes ? table.layout().slots[feature.column].codes : period;
  Route route(codes, kRight);
  const auto send_left = [&](size_t first_bin, size_t end_bin) {
    for (uint8_t* base = route.data(); base < route.data() + codes; base += period) {
      std::fill(base + first_bin * place, base + end_bin * place, kLeft);
    }
  };

  if (node.category_count == 0) {
    const std::vector<double>& cuts = table.cuts()[node.feature].cuts;
    send_left(0, static_cast<size_t>(std::upper_bound(cuts.begin(), cuts.end(), node.threshold) -
                                     cuts.begin()));
  }
  for (const size_t level : tree.left_categories(node)) send_left(level, level + 1);
  if (node.missing_left) send_left(feature.value_bins, feature.bins());
  return route;
}

}  // namespace gradwood
