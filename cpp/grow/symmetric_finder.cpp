#include "grow/symmetric_finder.h"

#include <algorithm>

#include "grow/best_cut.h"
#include "simd/dispatch.h"

namespace gradwood {

SymmetricFinder::Choice SymmetricFinder::choose(FeatureId id, Span<const Seat> seats,
                                                std::vector<double>& totals) const {
  const FeatureLayout& feature = table_.layout().features[id];
  const bool is_categorical = table_.cuts()[id].is_categorical();
  const size_t cuts = is_categorical ? feature.bins() : feature.bins() - 1;
  const bool is_random = params_.random_cuts > 0;
  const RandomKey key = seats[0].site->path.with(Purpose::kCuts).with(id);
  const size_t tried = is_random ? params_.random_cuts : cuts;
  const auto bin_at = [&](size_t i) { return is_random ? key.with(i).below(cuts) : i; };
  Choice best;
  for (const bool gaps_left : {false, true}) {
    if (gaps_left && (is_categorical || !feature.has_gaps)) break;
    totals.assign(std::max(tried, feature.padded_bins()), 0);
    for (const Seat& seat : seats) {
      if (!seat.site->may_test(id)) continue;
      const CutSearch search(*regulariser_, *seat.site);
      const RunningSums bins = seat.histogram->from(feature.first_bin);
      const Sums extra = gaps_left ? gaps_of(feature, bins) : Sums{};
      const int direction = seat.site->direction(id);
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
    const auto most =
        static_cast<size_t>(std::max_element(totals.data(), totals.data() + tried) - totals.data());
    if (totals[most] > best.gain) best = {totals[most], bin_at(most), gaps_left};
  }
  return best;
}

Split SymmetricFinder::split_of(FeatureId id, const Choice& choice, const Seat& seat) const {
  const FeatureLayout& feature = table_.layout().features[id];
  const FeatureCuts& cuts = table_.cuts()[id];
  const RunningSums bins = seat.histogram->from(feature.first_bin);
  const Sums gaps = gaps_of(feature, bins);
  const Sums left = cuts.is_categorical() ? bins.only(choice.bin)
                                          : bins[choice.bin] + (choice.gaps_left ? gaps : Sums{});
  const CutSearch search(*regulariser_, *seat.site);
  const double gain = search.gain_of(left, seat.site->direction(id));
  Split split;
  if (!seat.site->may_test(id) || !search.is_real(gain)) return split;
  if (cuts.is_categorical()) {
    split.left = left;
    split.missing_left = choice.bin == feature.value_bins;
    if (!split.missing_left) split.categories = {static_cast<uint32_t>(choice.bin)};
  } else {
    split = split_values(bins[choice.bin], gaps, choice.gaps_left, seat.site->sums,
                         [&] { return cuts.cuts[choice.bin]; });
  }
  split.gain = gain;
  split.feature = id;
  return split;
}

void SymmetricFinder::refine(Span<const Site> sites, Span<Histogram* const> histograms,
                             Span<Split> splits) {
  constexpr int kPasses = 3;
  std::vector<Seat> seats;
  seats.reserve(sites.size());
  for (size_t i = 0; i < sites.size(); ++i) seats.push_back({&sites[i], histograms[i], &splits[i]});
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

}  // namespace gradwood
