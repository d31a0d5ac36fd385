#include "grow/scanner.h"

#include "grow/best_cut.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

Split split_after(size_t bin, bool gaps_left, const FeatureLayout& feature, const FeatureCuts& cuts,
                  const Sums& total, RunningSums bins) {
  return split_values(bins[bin], gaps_of(feature, bins), gaps_left, total, [&] {
    // Where this node has no rows in the next bins, every cut among them does the same to its rows.
    size_t last = bin;
    while (bins.hess[last + 1] == bins.hess[bin]) ++last;
    return cuts.cuts[(bin + last) / 2];
  });
}

}  // namespace

Split Scanner::scan(const Regulariser& regulariser, const Site& site,
                    Span<const FeatureId> features, Histogram& histogram) {
  const CutSearch search(regulariser, site);
  Split best;
  for (const FeatureId id : features) {
    if (!site.may_test(id)) continue;
    const auto best_cut = [&](RunningSums sums, size_t count, const Sums& extra) {
      return dispatch(
          [&](auto lanes) { return search.best(lanes, sums, count, extra, site.direction(id)); });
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
      const size_t count = levels_.arrange(feature, bins, site.sums);
      consider(best_cut(levels_.sums(), count, {}),
               [&](size_t position) { return levels_.split_after(position, feature, site.sums); });
      continue;
    }
    const Sums gaps = gaps_of(feature, bins);
    for (const bool gaps_left : {false, true}) {
      if (gaps_left && gaps.empty()) break;
      consider(best_cut(bins, feature.padded_bins(), gaps_left ? gaps : Sums{}), [&](size_t bin) {
        return split_after(bin, gaps_left, feature, cuts, site.sums, bins);
      });
    }
  }
  return best;
}

}  // namespace gradwood
