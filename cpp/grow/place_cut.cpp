#include "grow/place_cut.h"

#include <algorithm>
#include <array>

#include "simd/dispatch.h"
#include "simd/lanes.h"

namespace gradwood {
namespace {

constexpr uint32_t kMostByRank = 64;
constexpr uint32_t kBeyond = 8;

// The next place up that has a row.
uint32_t place_after(uint32_t last, Span<const uint32_t> occupied) {
  uint32_t least = UINT32_MAX;  // lower places wrap around
  for (const uint32_t place : occupied) least = std::min(least, place - (last + 1));
  return last + 1 + least;
}

// Each of a few distinct levels goes after as many as are lower, which takes no branches.
void sort_levels(std::vector<uint32_t>& levels) {
  if (levels.size() > kMostByRank) return std::sort(levels.begin(), levels.end());
  dispatch([sorted = levels.data(), count = levels.size()](auto) {
    std::array<int32_t, kMostByRank> given{};
    for (size_t i = 0; i < count; ++i) given[i] = static_cast<int32_t>(sorted[i]);
    for (size_t first = 0; first < count; first += kLanes) {
      std::array<uint32_t, kLanes> lower{};
      for (size_t other = 0; other < count; ++other) {
        for_lanes(
            [&](size_t lane) { lower[lane] += given[other] < given[first + lane] ? 1U : 0U; });
      }
      for (size_t lane = 0; lane < std::min(kLanes, count - first); ++lane)
        sorted[lower[lane]] = static_cast<uint32_t>(given[first + lane]);
    }
  });
}

// The lighter side is listed, so that a category that is not goes to the heavier. Where the list
// stays short, it also has the categories that rank among the node's, or a little beyond.
void split_levels(const PlaceCut& cut, Span<uint32_t> occupied, const Site& site, Bag& bag,
                  Split& split) {
  const FeatureLayout& feature = bag.layout_of(cut.feature);
  const bool lists_front = 2 * cut.below.hess <= site.sums.hess;
  split.threshold = Split().threshold;
  split.missing_left = false;
  split.left = lists_front ? cut.below : site.sums - cut.below;
  const auto list = [&](uint32_t place) {
    const uint32_t level = bag.level_at(cut.feature, place);
    if (level == feature.value_bins) {
      split.missing_left = true;
    } else {
      split.categories.push_back(level);
    }
  };
  const uint32_t middle = (cut.last + place_after(cut.last, occupied) + 1) / 2;
  Range span{0, feature.bins()};
  if (feature.bins() > kMostByRank && bag.is_ranked(cut.feature)) {
    uint32_t low = UINT32_MAX;
    uint32_t high = 0;
    for (const uint32_t place : occupied) {
      low = std::min(low, place);
      high = std::max(high, place);
    }
    span = {low - std::min(low, kBeyond), std::min(high + kBeyond, feature.bins())};
  }
  const Range side = lists_front ? Range{span.begin, middle} : Range{middle, span.end};
  if (side.size() <= kMostByRank && (feature.bins() <= kMostByRank || bag.is_ranked(cut.feature))) {
    split.categories.reserve(side.size());
    for (size_t place = side.begin; place < side.end; ++place) list(static_cast<uint32_t>(place));
    bag.plan(site.node, {static_cast<uint32_t>(side.begin), static_cast<uint32_t>(side.size())});
  } else {
    uint32_t* last = std::remove_if(occupied.begin(), occupied.end(), [=](uint32_t place) {
      return (place < middle) != lists_front;
    });
    if (!std::is_sorted(occupied.begin(), last)) std::sort(occupied.begin(), last);
    last = std::unique(occupied.begin(), last);
    split.categories.reserve(static_cast<size_t>(last - occupied.begin()));
    std::for_each(occupied.begin(), last, list);
    bag.plan(site.node, {0, LeftPlaces::kListed});
  }
  if (bag.is_ranked(cut.feature) && split.categories.size() > 1) sort_levels(split.categories);
}

}  // namespace

void split_at(const PlaceCut& cut, Span<uint32_t> occupied, const Site& site, Bag& bag,
              Split& split) {
  const FeatureCuts& cuts = bag.cuts_of(cut.feature);
  split.categories.clear();
  if (cuts.is_categorical()) {
    split_levels(cut, occupied, site, bag, split);
  } else {
    LeftPlaces left;
    const Split made = split_values(cut.below, cut.gaps, cut.gaps_left, site.sums, [&] {
      left.count = (cut.last + place_after(cut.last, occupied) + 1) / 2;
      return cuts.cuts[left.count - 1];
    });
    split.threshold = made.threshold;
    split.missing_left = made.missing_left;
    split.left = made.left;
    left.also = split.missing_left ? bag.layout_of(cut.feature).value_bins : UINT32_MAX;
    bag.plan(site.node, left);
  }
  split.gain = cut.gain;
  split.feature = cut.feature;
}

}  // namespace gradwood
