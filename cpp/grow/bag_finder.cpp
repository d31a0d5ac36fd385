#include "grow/bag_finder.h"

#include <algorithm>
#include <cmath>

#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr size_t kCutsAtOnce = 512;
constexpr uint32_t kMostByRank = 64;
constexpr uint32_t kBeyond = 8;

}  // namespace

BagFinder::BagFinder(const BinnedTable& table, Bag& bag, size_t classes, const Workers& workers)
    : table_(table), bag_(bag), workers_(workers), tally_(table) {
  if (classes > 2) classes_.emplace(table, classes);
  size_t most = FewRows::kMost;
  for (const FeatureLayout& feature : table.layout().features)
    most = std::max<size_t>(most, feature.bins());
  places_.resize(kCutsAtOnce + 2 * most + kBinAlignment);
  lefts_ = Histogram(places_.size(), {true, false});
}

void BagFinder::start(const Regulariser& regulariser, const double* labels,
                      Span<const uint8_t> features, double share) {
  regulariser_ = regulariser;
  labels_ = labels;
  features_.clear();
  for (FeatureId id = 0; id < table_.cuts().size(); ++id) {
    if (features.empty() || features[id] != 0) features_.push_back(id);
  }
  wanted_ =
      static_cast<size_t>(std::max(1L, std::lround(share * static_cast<double>(features_.size()))));
}

void BagFinder::divide(const Tree& tree, Span<const NodeId> parents) {
  for (const NodeId parent : parents) bag_.divide(tree, parent);
  workers_.poll();
}

std::vector<Split> BagFinder::find(const Tree& /*tree*/, Span<const Site> sites) {
  std::vector<Split> splits(sites.size());
  for (size_t i = 0; i < sites.size(); ++i) search(sites[i], splits[i]);
  return splits;
}

void BagFinder::search(const Site& site, Split& best) {
  const Span<const Draw> draws = bag_.draws(site.node);
  const auto is_like_first = [&](const Draw& draw) {
    return labels_[draw.row] == labels_[draws[0].row];
  };
  if (std::all_of(draws.begin(), draws.end(), is_like_first)) return;
  has_few_ = draws.size() <= FewRows::kMost;
  if (has_few_) few_.start(bag_, site.node, classes_.has_value());
  if (!has_few_ && classes_) classes_->start(bag_, site.node);

  // Any cut of two rows is as good as another.
  const size_t wanted = draws.size() == 2 && site.directions.empty() ? 1 : wanted_;
  const RandomKey key = site.path.with(Purpose::kNodeColumns);
  size_t tried = 0;
  for (size_t i = 0; i < features_.size() && (tried < wanted || !best.exists()); ++i) {
    std::swap(features_[i], features_[i + key.with(i).below(features_.size() - i)]);
    const FeatureId id = features_[i];
    if (!site.may_test(id)) continue;
    if (table_.layout().features[id].can_split()) offer(id, site, best);
    if (++tried >= wanted) try_runs(site, best);
  }
  try_runs(site, best);
}

// Returns how many cuts it wrote, which is 0 if all the rows have one place.
size_t BagFinder::write_cuts(FeatureId id, const Site& site, size_t first, Sums& gaps) {
  const FeatureLayout& feature = table_.layout().features[id];
  const bool may_have_gaps = feature.has_gaps && !table_.cuts()[id].is_categorical();
  const RunningSums lefts = lefts_.from(first);
  uint32_t* const written = &places_[first];
  if (has_few_) {
    if (!few_.read(bag_, feature, id, site.node)) return 0;
    few_.write_cuts(lefts);
    for (size_t row = 0; row < few_.size(); ++row) written[row] = few_.place(row);
    if (may_have_gaps) gaps = few_.at(feature.value_bins);
    return few_.size();
  }

  const Span<const uint32_t> places = tally_.add_up(bag_, id, site.node, site.sums);
  const size_t count = places.size();
  const int shift = bag_.shift();
  PackedSums running;
  for (size_t i = 0; i < count; ++i) {
    written[i] = places[i];
    running = running + tally_.take(places[i]);
    lefts.set(i, running.unpacked(shift));
  }
  if (count == 1) return 0;
  if (may_have_gaps && places[count - 1] == feature.value_bins) gaps = lefts.only(count - 1);
  if (classes_) classes_->add_up(bag_, id, site.node, places);
  return count;
}

// Adds a feature's cuts to those that wait to be tried.
void BagFinder::offer(FeatureId id, const Site& site, Split& best) {
  const bool is_tried_alone = classes_ || site.direction(id) != 0;
  if (is_tried_alone) try_runs(site, best);
  const size_t first = runs_.empty() ? 0 : runs_.back().positions.end;
  Sums gaps;
  const size_t count = write_cuts(id, site, first, gaps);
  if (count == 0) return;

  runs_.push_back({id, {first, first + count}, gaps, false});
  if (!gaps.empty()) {
    // The cut after the gaps themselves gets more than all the rows, and so is not allowed.
    const RunningSums lefts = lefts_.from(0);
    for (size_t i = first; i < first + count; ++i) {
      places_[i + count] = places_[i];
      lefts.set(i + count, lefts[i] + gaps);
    }
    runs_.push_back({id, {first + count, first + 2 * count}, gaps, true});
  }
  if (is_tried_alone || runs_.back().positions.end >= kCutsAtOnce) try_runs(site, best);
}

// Ties go to the feature that was drawn first.
void BagFinder::try_runs(const Site& site, Split& best) {
  if (runs_.empty()) return;
  const CutSearch search(*regulariser_, site);
  const auto consider = [&](Cut cut, size_t first) {
    if (cut.gain() <= best.gain || !search.is_real(cut.gain())) return;
    const size_t position = first + cut.position();
    const Run& run = *std::find_if(runs_.begin(), runs_.end(),
                                   [=](const Run& each) { return position < each.positions.end; });
    best = table_.cuts()[run.feature].is_categorical() ? split_levels_at(run, position, site.sums)
                                                       : split_values_at(run, position, site.sums);
    best.gain = cut.gain();
    best.feature = run.feature;
  };
  if (classes_) {
    for (const Run& run : runs_) {
      const RunningSums lefts = lefts_.from(run.positions.begin);
      const int64_t first =
          run.gaps_left ? int64_t{table_.layout().features[run.feature].value_bins} : -1;
      consider(has_few_ ? few_.best_for_classes(lefts, first, site.sums, *regulariser_)
                        : classes_->best(lefts, run.positions.size(), run.gaps_left, site.sums,
                                         *regulariser_),
               run.positions.begin);
    }
  } else {
    const RunningSums lefts = lefts_.from(0);
    const size_t count = runs_.back().positions.end;
    const int direction = site.direction(runs_[0].feature);
    consider(dispatch([&](auto lanes) {
               for (size_t i = 0; i < kBinAlignment; ++i) lefts.set(count + i, {});
               return search.best(lanes, lefts, round_up(count, kBinAlignment), {}, direction);
             }),
             0);
  }
  runs_.clear();
}

// The next place up that has a row.
uint32_t BagFinder::place_after(const Run& run, size_t position) const {
  const uint32_t above = places_[position] + 1;
  uint32_t least = UINT32_MAX;  // lower places wrap around
  for (size_t i = run.positions.begin; i < run.positions.end; ++i)
    least = std::min(least, places_[i] - above);
  return above + least;
}

Split BagFinder::split_values_at(const Run& run, size_t position, const Sums& total) {
  const Sums left = lefts_.from(0)[position];
  return split_values(run.gaps_left ? left - run.gaps : left, run.gaps, run.gaps_left, total, [&] {
    return table_.cuts()[run.feature]
        .cuts[(places_[position] + place_after(run, position) - 1) / 2];
  });
}

// The lighter side is listed, so that a category that is not goes to the heavier. Where the list
// stays short, it also has the categories that rank among the node's, or a little beyond.
Split BagFinder::split_levels_at(const Run& run, size_t position, const Sums& total) {
  const FeatureLayout& feature = table_.layout().features[run.feature];
  const Sums front = lefts_.from(0)[position];
  const bool lists_front = 2 * front.hess <= total.hess;
  Split split;
  split.left = lists_front ? front : total - front;
  const auto list = [&](uint32_t place) {
    const uint32_t level = bag_.level_at(run.feature, place);
    if (level == feature.value_bins) {
      split.missing_left = true;
    } else {
      split.categories.push_back(level);
    }
  };
  const uint32_t middle = (places_[position] + place_after(run, position) + 1) / 2;
  uint32_t* const first = &places_[run.positions.begin];
  uint32_t* last = first + run.positions.size();
  Range span{0, feature.bins()};
  if (feature.bins() > kMostByRank && bag_.is_ranked(run.feature)) {
    const auto [low, high] = std::minmax_element(first, last);
    span = {*low - std::min(*low, kBeyond), std::min(*high + kBeyond, feature.bins())};
  }
  const Range side = lists_front ? Range{span.begin, middle} : Range{middle, span.end};
  if (side.size() <= kMostByRank &&
      (feature.bins() <= kMostByRank || bag_.is_ranked(run.feature))) {
    split.categories.reserve(side.size());
    for (size_t place = side.begin; place < side.end; ++place) list(static_cast<uint32_t>(place));
    return split;
  }
  last =
      std::remove_if(first, last, [=](uint32_t place) { return (place < middle) != lists_front; });
  if (has_few_) std::sort(first, last);
  last = std::unique(first, last);
  split.categories.reserve(static_cast<size_t>(last - first));
  std::for_each(first, last, list);
  return split;
}

}  // namespace gradwood
