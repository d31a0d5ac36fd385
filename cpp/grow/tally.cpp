#include "grow/tally.h"

#include <algorithm>
#include <array>

#include "core/bits.h"

namespace gradwood {

Tally::Tally(const BinnedTable& table) : layout_(table.layout()) {
  const size_t most = layout_.most_bins();
  cells_.resize(round_up(most, kTogether));
  places_.resize(most + 1);
  bits_.resize(ceil_div(most, 64));
}

Span<const uint32_t> Tally::add_up(const Bag& bag, FeatureId id, NodeId node, const Sums& total) {
  const FeatureLayout& feature = layout_.features[id];
  PackedSums* const cells = cells_.data();
  const auto add = [cells](const Draw& draw, uint32_t place) {
    cells[place] = cells[place] + draw.sums;
  };
  if (feature.storage != Storage::kList && 4 * bag.draws(node).size() >= feature.bins()) {
    if (feature.bins() <= kFewBins) {
      add_in_turns(bag, id, node);
    } else {
      bag.visit(id, node, add);
    }
    return find_places(feature.bins());
  }

  uint32_t* const places = places_.data();
  size_t count = 0;
  const auto note = [&](uint32_t place, bool is_new) {
    places[count] = place;
    count += is_new ? 1 : 0;
  };
  bag.visit(id, node, [&](const Draw& draw, uint32_t place) {
    note(place, cells[place].empty());
    add(draw, place);
  });
  if (feature.storage == Storage::kList) {
    PackedSums absent{total.grad, (total.hess << bag.shift()) + total.rows};
    for (size_t i = 0; i < count; ++i) absent = absent - cells[places[i]];
    const uint32_t place = bag.place_of(id, feature.absent_bin);
    note(place, cells[place].empty() && !absent.empty());
    cells[place] = cells[place] + absent;
  }
  sort_places(count, feature.bins());
  return {places, count};
}

// Among few bins, neighbouring rows often share one. With a sum each, neither waits for the other.
void Tally::add_in_turns(const Bag& bag, FeatureId id, NodeId node) {
  size_t turn = 0;
  bag.visit(id, node, [&](const Draw& draw, uint32_t place) {
    PackedSums& sums = copies_[place][turn++ % kCopies];
    sums = sums + draw.sums;
  });
  for (uint32_t place = 0, end = layout_.features[id].bins(); place < end; ++place) {
    PackedSums all;
    for (PackedSums& sums : copies_[place]) all = all + std::exchange(sums, {});
    cells_[place] = all;
  }
}

// Several cells are read before any place is stored, as in Bag::visit_column().
Span<const uint32_t> Tally::find_places(size_t bins) {
  size_t count = 0;
  uint32_t* const places = places_.data();
  const PackedSums* const cells = cells_.data();
  for (uint32_t first = 0; first < bins; first += kTogether) {
    std::array<size_t, kTogether> has_rows;
    for (uint32_t i = 0; i < kTogether; ++i) has_rows[i] = cells[first + i].empty() ? 0 : 1;
    for (uint32_t i = 0; i < kTogether; count += has_rows[i++]) places[count] = first + i;
  }
  return {places, count};
}

void Tally::sort_places(size_t count, size_t bins) {
  uint32_t* next = places_.data();
  const size_t words = ceil_div(bins, 64);
  if (words > 16 * count) return std::sort(next, next + count);
  for (size_t i = 0; i < count; ++i) bits_[next[i] / 64] |= uint64_t{1} << next[i] % 64;
  for (uint32_t word = 0; word < words; ++word) {
    for (uint64_t bits = std::exchange(bits_[word], 0); bits != 0; bits &= bits - 1)
      *next++ = 64 * word + lowest_bit(bits);
  }
}

}  // namespace gradwood
