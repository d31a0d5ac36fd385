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

void Tally::gather_copies(size_t bins) {
  for (size_t place = 0; place < bins; ++place) {
    PackedSums all;
    for (PackedSums& sums : copies_[place]) all = all + std::exchange(sums, {});
    cells_[place] = all;
  }
}

// Returns the new count of places.
size_t Tally::put_rest_at(uint32_t place, size_t count, PackedSums total) {
  for (size_t i = 0; i < count; ++i) total = total - cells_[places_[i]];
  if (cells_[place].empty() && !total.empty()) places_[count++] = place;
  cells_[place] = cells_[place] + total;
  return count;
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
