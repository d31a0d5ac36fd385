#include "hist/scanner.h"

#include <algorithm>

#include "hist/best_cut.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

Split split_after(size_t bin, bool missing_left, const FeatureLayout& feature,
                  const FeatureCuts& cuts, const Sums& total, RunningSums bins) {
  return split_values(bins[bin], missing_of(feature, bins), missing_left, total, [&] {
    // Where this node has no rows in the next bins, every cut among them does the same to its rows.
    size_t last = bin;
    while (bins.hess[last + 1] == bins.hess[bin]) ++last;
    return cuts.cuts[(bin + last) / 2];
  });
}

// A category of ordinary weight is never light at the root, so that a small table still learns.
int64_t light_hess(const FeatureLayout& feature, const OpenLeaf& leaf,
                   const Regulariser& regulariser, const TreeParams& params) {
  if (feature.value_bins <= params.most_listed || params.min_child_weight == 0) return 0;
  return static_cast<int64_t>(
      std::min(params.light_category * (static_cast<double>(regulariser.min_hess()) * (1 + 1e-9)),
               static_cast<double>(leaf.root_hess) / (2.0 * feature.value_bins)));
}

// How many of one or more ascending sums are below `limit`, with no branch on what it finds.
size_t count_below(const int64_t* sums, size_t count, int64_t limit) {
  size_t first = 0;
  for (; count > 1; count -= count / 2)
    first += static_cast<size_t>(sums[first + count / 2] < limit) * (count / 2);
  return first + static_cast<size_t>(sums[first] < limit);
}

// The best of some random cuts among those that leave rows on both sides of `count` running sums.
Cut random_cut(const CutSearch& search, RunningSums sums, size_t count, const Sums& extra,
               int direction, RandomKey key, size_t draws) {
  if (count == 0 || sums.hess[count - 1] == 0) return Cut(0);
  const size_t first = count_below(sums.hess, count, 1);
  const size_t choices = count_below(sums.hess, count, sums.hess[count - 1]) - first;
  int64_t best = 0;
  for (size_t draw = 0; draw < draws; ++draw) {
    const size_t bin = first + key.with(draw).below(choices);
    best = std::max(
        best, Cut::key(search.gain_of(sums[bin] + extra, direction), static_cast<int64_t>(bin)));
  }
  return Cut(best);
}

}  // namespace

Split Scanner::scan(const Regulariser& regulariser, const OpenLeaf& leaf,
                    Span<const FeatureId> features, Histogram& histogram) {
  const CutSearch search(regulariser, leaf);
  Split best;
  for (const FeatureId id : features) {
    if (!leaf.may_test(id)) continue;
    const auto best_cut = [&](RunningSums sums, size_t count, size_t padded, const Sums& extra) {
      if (params_->random_cuts > 0) {
        return random_cut(search, sums, count, extra, leaf.direction(id),
                          leaf.path.with(Purpose::kCuts).with(id), params_->random_cuts);
      }
      return dispatch([&](auto lanes) {
        if (best.exists() && !search.may_reach(lanes, sums, padded, extra, best.gain))
          return Cut(0);
        return search.best(lanes, sums, padded, extra, leaf.direction(id));
      });
    };
    const auto consider = [&](Cut cut, const auto& make_split) {
      if (!best.loses_to(cut.gain(), id) || !search.is_real(cut.gain())) return;
      best = make_split(cut.position());
      best.gain = cut.gain();
      best.feature = id;
    };
    const FeatureLayout& feature = table_->layout().features[id];
    const FeatureCuts& cuts = table_->cuts()[id];
    const RunningSums bins = histogram.from(feature.first_bin);
    if (cuts.is_categorical()) {
      const size_t count = categories_.arrange(
          feature, bins, leaf.sums,
          feature.value_bins < params_->one_hot_below ? 1 : params_->most_listed,
          light_hess(feature, leaf, regulariser, *params_));
      consider(best_cut(categories_.sums(), count, count, {}), [&](size_t position) {
        return categories_.split_after(position, feature, leaf.sums);
      });
      continue;
    }
    const Sums missing = missing_of(feature, bins);
    for (const bool missing_left : {false, true}) {
      if (missing_left && missing.empty()) break;
      consider(best_cut(bins, feature.value_bins, feature.padded_bins(),
                        missing_left ? missing : Sums{}),
               [&](size_t bin) {
                 return split_after(bin, missing_left, feature, cuts, leaf.sums, bins);
               });
    }
  }
  return best;
}

}  // namespace gradwood
