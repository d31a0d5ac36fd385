#include "bagging/ordinal_cut.h"

#include <algorithm>
#include <array>

#include "simd/dispatch.h"
#include "simd/lanes.h"

namespace gradwood {
namespace {

constexpr uint32_t kMostByRank = 64;
constexpr uint32_t kBeyond = 8;

// The next ordinal up that has a row.
uint32_t ordinal_after(uint32_t last, Span<const uint32_t> occupied) {
  uint32_t least = UINT32_MAX;  // lower ordinals wrap around
  for (const uint32_t ordinal : occupied) least = std::min(least, ordinal - (last + 1));
  return last + 1 + least;
}

// Returns the new end. Each of a few values goes after as many as are lower, which takes no
// branches.
uint32_t* sort_distinct(uint32_t* begin, uint32_t* end) {
  const auto count = static_cast<size_t>(end - begin);
  if (count < 2) return end;
  if (count > kMostByRank) {
    if (!std::is_sorted(begin, end)) std::sort(begin, end);
    return std::unique(begin, end);
  }
  return dispatch([=](auto) {
    std::array<uint32_t, kMostByRank> by_rank;
    uint64_t ranks = 0;
    for (size_t first = 0; first < count; first += kLanes) {
      std::array<uint32_t, kLanes> values;
      for (size_t lane = 0; lane < kLanes; ++lane)
        values[lane] = begin[std::min(first + lane, count - 1)];
      std::array<uint32_t, kLanes> lower{};
      for (size_t other = 0; other < count; ++other)
        for_lanes([&, value = begin[other]](size_t lane) {
          lower[lane] += value < values[lane] ? 1U : 0U;
        });
      for (size_t lane = 0; lane < kLanes; ++lane) {
        by_rank[lower[lane]] = values[lane];
        ranks |= uint64_t{1} << lower[lane];
      }
    }
    uint32_t* next = begin;
    for (; ranks != 0; ranks &= ranks - 1) *next++ = by_rank[lowest_bit(ranks)];
    return next;
  });
}

// The lighter side is listed, so that a category that is not goes to the heavier. Where the list
// stays short, it also has the categories that rank among the node's, or a little beyond.
void split_categories(const OrdinalCut& cut, Span<uint32_t> occupied, const OpenLeaf& leaf,
                      Bag& bag, Split& split) {
  const FeatureLayout& feature = bag.layout_of(cut.feature);
  const bool lists_front = 2 * cut.below.hess <= leaf.sums.hess;
  split.threshold = kNoThreshold;
  split.missing_left = false;
  split.left = lists_front ? cut.below : leaf.sums - cut.below;
  const auto list = [&](uint32_t ordinal) {
    split.send_left(bag.category_at(cut.feature, ordinal), feature.value_bins);
  };
  const uint32_t middle = (cut.last + ordinal_after(cut.last, occupied) + 1) / 2;
  Range span{0, feature.bins()};
  if (feature.bins() > kMostByRank && bag.is_ranked(cut.feature)) {
    uint32_t low = UINT32_MAX;
    uint32_t high = 0;
    for (const uint32_t ordinal : occupied) {
      low = std::min(low, ordinal);
      high = std::max(high, ordinal);
    }
    span = {low - std::min(low, kBeyond), std::min(high + kBeyond, feature.bins())};
  }
  const Range side = lists_front ? Range{span.begin, middle} : Range{middle, span.end};
  if (side.size() <= kMostByRank && (feature.bins() <= kMostByRank || bag.is_ranked(cut.feature))) {
    split.categories.reserve(side.size());
    for (size_t ordinal = side.begin; ordinal < side.end; ++ordinal)
      list(static_cast<uint32_t>(ordinal));
    bag.plan(leaf.node, {static_cast<uint32_t>(side.begin), static_cast<uint32_t>(side.size())});
  } else {
    uint32_t* const first = occupied.begin();
    uint32_t* last = first;
    for (const uint32_t ordinal : occupied) {
      *last = ordinal;
      last += (ordinal < middle) == lists_front ? 1 : 0;
    }
    last = sort_distinct(first, last);
    split.categories.reserve(static_cast<size_t>(last - first));
    std::for_each(first, last, list);
    bag.plan(leaf.node,
             last - first == 1 ? LeftOrdinals{*first, 1} : LeftOrdinals{0, LeftOrdinals::kListed});
  }
  uint32_t* const categories = split.categories.data();
  if (bag.is_ranked(cut.feature)) sort_distinct(categories, categories + split.categories.size());
}

}  // namespace

void split_at(const OrdinalCut& cut, Span<uint32_t> occupied, const OpenLeaf& leaf, Bag& bag,
              Split& split) {
  const FeatureCuts& cuts = bag.cuts_of(cut.feature);
  split.categories.clear();
  if (cuts.is_categorical()) {
    split_categories(cut, occupied, leaf, bag, split);
  } else {
    LeftOrdinals left;
    const Split made = split_values(cut.below, cut.missing, cut.missing_left, leaf.sums, [&] {
      left.count = (cut.last + ordinal_after(cut.last, occupied) + 1) / 2;
      return cuts.cuts[left.count - 1];
    });
    split.threshold = made.threshold;
    split.missing_left = made.missing_left;
    split.left = made.left;
    left.also = split.missing_left ? bag.missing_ordinal(cut.feature) : UINT32_MAX;
    bag.plan(leaf.node, left);
  }
  split.gain = cut.gain;
  split.feature = cut.feature;
}

}  // namespace gradwood
