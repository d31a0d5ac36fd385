#include "grow/many_rows.h"

#include "simd/dispatch.h"

namespace gradwood {

ManyRows::ManyRows(const BinnedTable& table, const Bag& bag, size_t classes)
    : bag_(bag), tally_(table) {
  if (classes > 2) classes_.emplace(table, classes);
  lefts_ = Histogram(table.layout().most_bins() + kBinAlignment, {true, false});
}

void ManyRows::start(const Site& site, const Regulariser& regulariser) {
  site_ = &site;
  regulariser_ = &regulariser;
  search_.emplace(regulariser, site);
  if (classes_) classes_->start(bag_, site.node);
}

void ManyRows::search(FeatureId id, PlaceCut& best, std::vector<uint32_t>& occupied) {
  const Site& site = *site_;
  const FeatureLayout& feature = bag_.layout_of(id);
  if (feature.bins() == 2 && !feature.has_gaps && feature.storage != Storage::kList)
    return search_two_places(id, best, occupied);

  const Span<const uint32_t> places = tally_.add_up(bag_, id, site.node, site.sums);
  const size_t count = places.size();
  const RunningSums lefts = lefts_.from(0);
  const int shift = bag_.shift();
  PackedSums running;
  for (size_t i = 0; i < count; ++i) {
    running = running + tally_.take(places[i]);
    lefts.set(i, running.unpacked(shift));
  }
  if (count == 1) return;
  if (classes_) classes_->add_up(bag_, id, site.node, places);

  const Sums gaps = places[count - 1] == bag_.gap_place(id) ? lefts.only(count - 1) : Sums{};
  for (const bool gaps_left : {false, true}) {
    if (gaps_left && gaps.empty()) break;
    const Cut cut = dispatch([&](auto lanes) {
      for (size_t i = 0; i < kBinAlignment; ++i) lefts.set(count + i, site.sums);
      const size_t padded = round_up(count, kBinAlignment);
      const Sums extra = gaps_left ? gaps : Sums{};
      return classes_ ? classes_->best(lanes, lefts, count, extra, site.sums, *regulariser_)
                      : search_->best(lanes, lefts, padded, extra, site.direction(id));
    });
    if (!beats(cut.gain(), best)) continue;
    best = {cut.gain(), id, places[cut.position()], gaps_left, lefts[cut.position()], gaps};
    occupied.assign(places.begin(), places.end());
  }
}

// The one cut's sums stay in registers.
void ManyRows::search_two_places(FeatureId id, PlaceCut& best, std::vector<uint32_t>& occupied) {
  const Site& site = *site_;
  PackedSums second;
  if (classes_) {
    second = classes_->add_up_two_places(bag_, id, site.node);
  } else {
    bag_.visit(id, site.node, [&](const Draw& draw, uint32_t place) {
      second = second + draw.sums.only_if(place != 0);
    });
  }
  const Sums below = site.sums - second.unpacked(bag_.shift());
  if (below.empty() || second.empty()) return;
  const double gain = classes_ ? classes_->gain_of_two_places(below, site.sums, *regulariser_)
                               : search_->gain_of(below, site.direction(id));
  if (const Cut cut(Cut::key(gain, 0)); beats(cut.gain(), best)) {
    best = {cut.gain(), id, 0, false, below, {}};
    occupied = {0, 1};
  }
}

}  // namespace gradwood
