// Gives the nodes of a level one split between them: that of the highest total gain. A split then
// rests on all the rows however deep it lies, so the tree overfits less (Kohavi and Li 1995).
//
// Nodes that gain nothing from it share a second split, or a third. Any left after that are leaves.
#pragma once

#include <algorithm>
#include <vector>

#include "hist/best_cut.h"
#include "hist/histogram_finder.h"
#include "simd/dispatch.h"

namespace gradwood {

class SymmetricFinder final : public HistogramFinder {
 public:
  using HistogramFinder::HistogramFinder;

  size_t batch_size() const override { return SIZE_MAX; }

 private:
  // A threshold after a bin, or one category against the rest.
  struct Choice {
    double gain = 0;
    size_t bin = 0;
    bool missing_left = false;
  };
  struct Seat {
    const OpenLeaf* leaf;
    Histogram* histogram;
    Split* split;
    CutSearch search;
  };

  Span<const FeatureId> features_to_scan(size_t /*group*/) const override { return {}; }

  void refine(Span<const OpenLeaf> leaves, Span<Histogram* const> histograms,
              Span<Split> splits) override {
    constexpr int kPasses = 3;
    std::vector<Seat> seats;
    seats.reserve(leaves.size());
    for (size_t i = 0; i < leaves.size(); ++i)
      seats.push_back({&leaves[i], histograms[i], &splits[i], {*regulariser_, leaves[i]}});
    std::vector<Choice> choices(table_.cuts().size());
    std::vector<std::vector<double>> totals(workers_.count());
    for (int pass = 0; pass < kPasses && !seats.empty(); ++pass) {
      workers_.for_each(choices.size(), seats.size() * table_.layout().histogram_bins,
                        [&](size_t id, size_t worker) {
                          if (table_.layout().features[id].can_split())
                            choices[id] = choose(static_cast<FeatureId>(id), seats, totals[worker]);
                        });
      const auto best =
          std::max_element(choices.begin(), choices.end(),
                           [](const Choice& a, const Choice& b) { return a.gain < b.gain; });
      if (best->gain == 0) break;
      for (const Seat& seat : seats)
        *seat.split = split_of(static_cast<FeatureId>(best - choices.begin()), *best, seat);
      seats.erase(std::remove_if(seats.begin(), seats.end(),
                                 [](const Seat& seat) { return seat.split->exists(); }),
                  seats.end());
    }
  }

  Choice choose(FeatureId id, Span<const Seat> seats, std::vector<double>& totals) const {
    const FeatureLayout& feature = table_.layout().features[id];
    const bool is_categorical = table_.cuts()[id].is_categorical();
    const size_t cuts = is_categorical ? feature.bins() : feature.bins() - 1;
    const bool is_random = params_.random_cuts > 0;
    const RandomKey key = seats[0].leaf->path.with(Purpose::kCuts).with(id);
    const size_t tried = is_random ? params_.random_cuts : cuts;
    const auto bin_at = [&](size_t i) { return is_random ? key.with(i).below(cuts) : i; };
    Choice best;
    for (const bool missing_left : {false, true}) {
      if (missing_left && (is_categorical || !feature.has_missing)) break;
      totals.assign(std::max(tried, feature.padded_bins()), 0);
      for (const Seat& seat : seats) {
        if (!seat.leaf->may_test(id)) continue;
        const CutSearch& search = seat.search;
        const RunningSums bins = seat.histogram->from(feature.first_bin);
        const Sums extra = missing_left ? missing_of(feature, bins) : Sums{};
        const int direction = seat.leaf->direction(id);
        if (is_categorical || is_random) {
          for (size_t i = 0; i < tried; ++i)
            totals[i] += search.gain_of(
                is_categorical ? bins.only(bin_at(i)) : bins[bin_at(i)] + extra, direction);
        } else {
          dispatch([&](auto lanes) {
            search.add_gains(lanes, bins, totals.size(), extra, direction, totals.data());
          });
        }
      }
      const auto most = static_cast<size_t>(std::max_element(totals.data(), totals.data() + tried) -
                                            totals.data());
      if (totals[most] > best.gain) best = {totals[most], bin_at(most), missing_left};
    }
    return best;
  }

  Split split_of(FeatureId id, const Choice& choice, const Seat& seat) const {
    const FeatureLayout& feature = table_.layout().features[id];
    const FeatureCuts& cuts = table_.cuts()[id];
    const RunningSums bins = seat.histogram->from(feature.first_bin);
    const Sums missing = missing_of(feature, bins);
    const Sums left = cuts.is_categorical()
                          ? bins.only(choice.bin)
                          : bins[choice.bin] + (choice.missing_left ? missing : Sums{});
    const double gain = seat.search.gain_of(left, seat.leaf->direction(id));
    Split split;
    if (!seat.leaf->may_test(id) || !seat.search.is_real(gain)) return split;
    if (cuts.is_categorical()) {
      split.left = left;
      split.send_left(static_cast<uint32_t>(choice.bin), feature.value_bins);
    } else {
      split = split_values(bins[choice.bin], missing, choice.missing_left, seat.leaf->sums,
                           [&] { return cuts.cuts[choice.bin]; });
    }
    split.gain = gain;
    split.feature = id;
    return split;
  }
};

}  // namespace gradwood
