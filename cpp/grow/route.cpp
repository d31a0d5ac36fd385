#include "grow/route.h"

#include <algorithm>

namespace gradwood {

Route::Route(const BinnedTable& table, const Tree& tree, const Node& node)
    : feature_(node.feature) {
  const FeatureLayout& feature = table.layout().features[feature_];
  words_.resize(ceil_div(std::max(feature.bins(), kByteCodes), 32));

  // In a shared slot, a run of bins is a run of codes for each value of the higher digits.
  const size_t place = feature.place_value;
  const size_t period = place * feature.bins();
  const size_t codes =
      feature.storage == Storage::kBytes ? table.layout().slots[feature.column].codes : period;
  const auto send_left = [&](size_t first_bin, size_t end_bin) {
    for (size_t base = 0; base < codes; base += period)
      add({base + first_bin * place, base + end_bin * place});
  };

  if (node.category_count == 0) {
    const std::vector<double>& cuts = table.cuts()[feature_].cuts;
    send_left(0, static_cast<size_t>(std::upper_bound(cuts.begin(), cuts.end(), node.threshold) -
                                     cuts.begin()));
  }
  for (const size_t level : tree.left_categories(node)) send_left(level, level + 1);
  if (node.missing_left) send_left(feature.value_bins, feature.bins());
}

void Route::add(Range codes) {
  for (size_t code = codes.begin; code < codes.end;) {
    const size_t count = std::min(codes.end - code, 32 - code % 32);
    words_[code / 32] |= UINT32_MAX >> (32 - count) << code % 32;
    code += count;
  }
}

}  // namespace gradwood
