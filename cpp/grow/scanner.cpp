#include "grow/scanner.h"

#include <algorithm>
#include <limits>

#include "core/radix_sort.h"
#include "grow/best_cut.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr double kBelowAll = -std::numeric_limits<double>::infinity();

Split split_off_gaps(const Sums& gaps) {
  Split split;
  split.threshold = kBelowAll;
  split.missing_left = true;
  split.left = gaps;
  return split;
}

Sums gaps_of(const FeatureLayout& feature, RunningSums bins) {
  return feature.has_gaps ? bins.only(feature.value_bins) : Sums{};
}

Split split_after(size_t bin, bool gaps_left, const FeatureLayout& feature, const FeatureCuts& cuts,
                  const Sums& total, RunningSums bins) {
  const Sums gaps = gaps_of(feature, bins);
  if (bins[bin].hess + gaps.hess == total.hess) return split_off_gaps(gaps);

  // Where this node has no rows in the next bins, every cut among them does the same to its rows.
  size_t last = bin;
  while (bins.hess[last + 1] == bins.hess[bin]) ++last;
  Split split;
  split.threshold = cuts.cuts[(bin + last) / 2];
  split.left = gaps_left ? bins[bin] + gaps : bins[bin];
  split.missing_left = gaps.empty() ? 2 * split.left.hess >= total.hess : gaps_left;
  return split;
}

uint32_t level_of(int64_t ranked) { return static_cast<uint32_t>(ranked); }

}  // namespace

// The best partition of levels cuts them in order of their mean gradient (Fisher 1958). Gaps are
// one more level. Returns how many running sums it put in ranked_, with the padding.
size_t Scanner::rank_levels(const FeatureLayout& feature, RunningSums bins) {
  ranking_.resize(feature.bins());
  size_t present = 0;
  for (uint32_t level = 0; level < feature.bins(); ++level) {
    ranking_[present] = level;
    present += bins.only(level).empty() ? 0U : 1U;
  }
  ranking_.resize(present);
  for (int64_t& level : ranking_) {
    const Sums sums = bins.only(level_of(level));
    level |= ordered_key(static_cast<double>(sums.grad) / static_cast<double>(sums.hess)) &
             -(int64_t{1} << 32U);
  }
  radix_sort(ranking_, spare_, [](int64_t ranked) { return ranked >> 32U; });

  const size_t padded = round_up(present, kBinAlignment);
  if (ranked_.bins() < padded || ranked_.is_counted() != bins.is_counted()) {
    ranked_ = Histogram(feature.padded_bins(), bins.is_counted());
  }
  const RunningSums ranked = ranked_.from(0);
  Sums running;
  for (size_t i = 0; i < padded; ++i) {
    if (i < present) running = running + bins.only(level_of(ranking_[i]));
    ranked.set(i, running);
  }
  return padded;
}

// The lighter side is listed, so that a level which this node never saw goes to the heavier.
Split Scanner::split_levels(const FeatureLayout& feature, const Sums& total, size_t cut,
                            RunningSums ranked) const {
  const bool lists_front = 2 * ranked.hess[cut] <= total.hess;
  const Range listed = lists_front ? Range{0, cut + 1} : Range{cut + 1, ranking_.size()};
  Split split;
  split.threshold = kBelowAll;
  split.left = lists_front ? ranked[cut] : total - ranked[cut];
  for (size_t i = listed.begin; i < listed.end; ++i) {
    const uint32_t level = level_of(ranking_[i]);
    if (level == feature.value_bins) {
      split.missing_left = true;
    } else {
      split.categories.push_back(level);
    }
  }
  return split;
}

Split Scanner::scan(const Regulariser& regulariser, const Site& site,
                    Span<const FeatureId> features, Histogram& histogram) {
  const CutSearch search(regulariser, site.sums);
  const auto best_cut = [&](RunningSums sums, size_t count, const Sums& extra) {
    return dispatch([&](auto lanes) { return search.best(lanes, sums, count, extra); });
  };
  Split best;
  for (const FeatureId id : features) {
    if (!site.may_test(id)) continue;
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
      const size_t count = rank_levels(feature, bins);
      const RunningSums ranked = ranked_.from(0);
      consider(best_cut(ranked, count, {}),
               [&](size_t cut) { return split_levels(feature, site.sums, cut, ranked); });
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
