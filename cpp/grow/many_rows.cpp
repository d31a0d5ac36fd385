#include "grow/many_rows.h"

#include "simd/dispatch.h"

namespace gradwood {

ManyRows::ManyRows(const BinnedTable& table, const Bag& bag, size_t classes)
    : bag_(bag), tally_(table) {
  if (classes > 2) classes_.emplace(table, classes);
  lefts_ = Histogram(table.layout().most_bins() + kBinAlignment, {true, false});
}

void ManyRows::start(const Site& site, const Regulariser& regulariser,
                     const TallyStack::Sheet* sheet) {
  site_ = &site;
  sheet_ = sheet;
  regulariser_ = &regulariser;
  search_.emplace(regulariser, site);
  if (classes_) classes_->start(bag_, site.node);
}

// Ties go to the earliest feature, though all the flags are tried first.
void ManyRows::search(Span<const FeatureId> features, PlaceCut& best,
                      std::vector<uint32_t>& occupied) {
  flagged_.resize(features.size() + kFlagsTogether);
  size_t count = 0;
  for (const FeatureId id : features) {
    flagged_[count] = id;
    count += bag_.flags().has(id) ? 1U : 0U;
  }
  PlaceCut flagged;
  for (size_t first = 0; first < count; first += kFlagsTogether) {
    OfFlags<FeatureId> ids;
    for (size_t i = 0; i < ids.size(); ++i) ids[i] = flagged_[std::min(first + i, count - 1)];
    search_flags(ids, flagged);
  }
  for (const FeatureId id : features) {
    if (!bag_.flags().has(id)) {
      search_places(id, best, occupied);
    } else if (id == flagged.feature && flagged.gain > best.gain) {
      best = flagged;
      occupied = {0, 1};
    }
  }
}

void ManyRows::search_flags(const OfFlags<FeatureId>& ids, PlaceCut& best) {
  const Site& site = *site_;
  const Span<const Draw> draws = bag_.draws(site.node);
  const FlagSums sums = classes_ ? classes_->add_up(bag_.flags(), ids, draws)
                                 : add_up_flags<true>(bag_.flags(), ids, draws, [](auto&&...) {});
  const auto below = [&](size_t i) {
    return site.sums - PackedSums{sums.grad[i], sums.hess_and_rows[i]}.unpacked(bag_.shift());
  };
  OfFlags<double> gains;
  if (classes_) {
    gains = classes_->gains_of_flags(sums, site.sums, *regulariser_);
  } else {
    for (size_t i = 0; i < ids.size(); ++i)
      gains[i] = search_->gain_of(below(i), site.direction(ids[i]));
  }
  int64_t key = 0;
  for (size_t i = 0; i < ids.size(); ++i)
    key = std::max(key, Cut::key(gains[i], static_cast<int64_t>(i)));
  if (const Cut cut(key); beats(cut.gain(), best))
    best = {cut.gain(), ids[cut.position()], 0, false, below(cut.position()), {}};
}

// Returns the places that have rows, and leaves their running sums in lefts_.
Span<const uint32_t> ManyRows::add_up(FeatureId id) {
  const auto run_over = [lefts = lefts_.from(0), shift = bag_.shift()](Span<const uint32_t> places,
                                                                       const auto& sums_of) {
    PackedSums running;
    for (size_t i = 0; i < places.size(); ++i) {
      running = running + sums_of(i);
      lefts.set(i, running.unpacked(shift));
    }
    return places;
  };
  if (sheet_ != nullptr)
    return run_over(sheet_->places_of(id), [sums = sheet_->sums.data() + sheet_->starts[id]](
                                               size_t i) { return sums[i]; });

  const Site& site = *site_;
  const FeatureLayout& feature = bag_.layout_of(id);
  const Span<const uint32_t> places =
      classes_ ? tally_.add_up(bag_, id, site.node, site.sums, classes_->adder())
               : tally_.add_up(bag_, id, site.node, site.sums, [](const Draw&, uint32_t) {});
  if (classes_ && feature.storage == Storage::kList)
    classes_->put_rest_at(bag_.absent_place(id), places);
  return run_over(places, [&](size_t i) { return tally_.take(places[i]); });
}

void ManyRows::search_places(FeatureId id, PlaceCut& best, std::vector<uint32_t>& occupied) {
  const Site& site = *site_;
  const Span<const uint32_t> places = add_up(id);
  const size_t count = places.size();
  const RunningSums lefts = lefts_.from(0);
  if (count == 0) return;
  const Sums gaps = places[count - 1] == bag_.gap_place(id) ? lefts.only(count - 1) : Sums{};
  for (const bool gaps_left : {false, true}) {
    if (count == 1 || (gaps_left && gaps.empty())) break;
    const Cut cut = dispatch([&](auto lanes) {
      for (size_t i = 0; i < kBinAlignment; ++i) lefts.set(count + i, site.sums);
      const size_t padded = round_up(count, kBinAlignment);
      const Sums extra = gaps_left ? gaps : Sums{};
      return classes_ ? classes_->best(lanes, places, lefts, extra, site.sums, *regulariser_)
                      : search_->best(lanes, lefts, padded, extra, site.direction(id));
    });
    if (!beats(cut.gain(), best)) continue;
    best = {cut.gain(), id, places[cut.position()], gaps_left, lefts[cut.position()], gaps};
    occupied.assign(places.begin(), places.end());
  }
  if (classes_) classes_->clear(places);
}

}  // namespace gradwood
