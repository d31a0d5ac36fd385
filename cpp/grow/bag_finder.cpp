#include "grow/bag_finder.h"

#include <algorithm>
#include <cmath>

#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr size_t kCutsAtOnce = 512;

// A split on so few categories lists them all by rank, and not just those that its node has.
constexpr uint32_t kFewLevels = 64;

}  // namespace

BagFinder::BagFinder(const BinnedTable& table, Bag& bag, size_t classes, const Workers& workers)
    : table_(table), bag_(bag), workers_(workers), tally_(table) {
  if (classes > 2) classes_.emplace(table, classes);
  size_t most = 0;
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
  wanted_ = static_cast<size_t>(std::lround(share * static_cast<double>(features_.size())));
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
  if (classes_) classes_->start(bag_, site.node);

  // Any cut of two rows is as good as another.
  const size_t wanted = draws.size() == 2 && site.directions.empty() ? 1 : wanted_;
  const RandomKey key = site.path.with(Purpose::kNodeColumns);
  size_t tried = 0;
  bool can_cut = false;
  for (size_t i = 0; i < features_.size() && (tried < wanted || !can_cut); ++i) {
    std::swap(features_[i], features_[i + key.with(i).below(features_.size() - i)]);
    const FeatureId id = features_[i];
    if (!site.may_test(id)) continue;
    ++tried;
    if (table_.layout().features[id].can_split()) can_cut |= offer(id, site, best);
  }
  try_runs(site, best);
}

// Adds a feature's cuts to those that wait to be tried. Returns whether it has any.
bool BagFinder::offer(FeatureId id, const Site& site, Split& best) {
  const Span<const uint32_t> places = tally_.add_up(bag_, id, site.node, site.sums);
  const size_t count = places.size();
  if (count == 1) {
    tally_.take(places[0]);
    return false;
  }
  const bool is_tried_alone = classes_ || site.direction(id) != 0;
  if (is_tried_alone) try_runs(site, best);
  if (classes_) classes_->add_up(bag_, id, site.node, places);

  const RunningSums lefts = lefts_.from(0);
  size_t first = runs_.empty() ? 0 : runs_.back().positions.end;
  Sums running;
  for (size_t i = 0; i < count; ++i) {
    places_[first + i] = places[i];
    lefts.set(first + i, running = running + tally_.take(places[i]));
  }
  const bool has_gaps = places[count - 1] == table_.layout().features[id].value_bins &&
                        !table_.cuts()[id].is_categorical();
  const Sums gaps = has_gaps ? running - lefts[first + count - 2] : Sums{};
  runs_.push_back({id, {first, first + count}, gaps, false});
  if (has_gaps) {
    for (size_t i = first; i + 1 < first + count; ++i) {
      places_[i + count] = places_[i];
      lefts.set(i + count, lefts[i] + gaps);
    }
    first += count;
    runs_.push_back({id, {first, first + count - 1}, gaps, true});
  }
  if (is_tried_alone || runs_.back().positions.end >= kCutsAtOnce) try_runs(site, best);
  return true;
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
      consider(classes_->best(lefts_.from(run.positions.begin), run.positions.size(), run.gaps_left,
                              site.sums, *regulariser_),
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

Split BagFinder::split_values_at(const Run& run, size_t position, const Sums& total) {
  const Sums left = lefts_.from(0)[position];
  return split_values(run.gaps_left ? left - run.gaps : left, run.gaps, run.gaps_left, total, [&] {
    return table_.cuts()[run.feature].cuts[(places_[position] + places_[position + 1] - 1) / 2];
  });
}

// The lighter side is listed, so that a category that is not goes to the heavier.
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
  const bool lists_all = feature.bins() <= kFewLevels;
  const Range all = lists_all ? Range{0, feature.bins()} : run.positions;
  const size_t middle =
      lists_all ? (places_[position] + places_[position + 1] + 1) / 2 : position + 1;
  const Range listed = lists_front ? Range{all.begin, middle} : Range{middle, all.end};
  split.categories.reserve(listed.size());
  for (size_t i = listed.begin; i < listed.end; ++i)
    list(lists_all ? static_cast<uint32_t>(i) : places_[i]);
  return split;
}

}  // namespace gradwood
