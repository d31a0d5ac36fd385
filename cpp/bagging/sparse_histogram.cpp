#include "bagging/sparse_histogram.h"

#include <algorithm>
#include <array>

#include "core/bits.h"

namespace gradwood {

SparseHistogram::SparseHistogram(const BinnedTable& table) : layout_(table.layout()) {
  const size_t most = layout_.most_bins();
  cells_.resize(round_up(most, kTogether));
  ordinals_.resize(most + 1);
  bits_.resize(ceil_div(most, 64));
}

void SparseHistogram::gather_copies(size_t bins) {
  for (size_t ordinal = 0; ordinal < bins; ++ordinal) {
    PackedSums all;
    for (PackedSums& sums : copies_[ordinal]) all = all + std::exchange(sums, {});
    cells_[ordinal] = all;
  }
}

// Returns the new count of ordinals.
size_t SparseHistogram::put_rest_at(uint32_t ordinal, size_t count, PackedSums total) {
  for (size_t i = 0; i < count; ++i) total = total - cells_[ordinals_[i]];
  if (cells_[ordinal].empty() && !total.empty()) ordinals_[count++] = ordinal;
  cells_[ordinal] = cells_[ordinal] + total;
  return count;
}

// Several cells are read before any ordinal is stored, as in Bag::visit_column().
Span<const uint32_t> SparseHistogram::find_ordinals(size_t bins) {
  size_t count = 0;
  uint32_t* const ordinals = ordinals_.data();
  const PackedSums* const cells = cells_.data();
  for (uint32_t first = 0; first < bins; first += kTogether) {
    std::array<size_t, kTogether> has_rows;
    for (uint32_t i = 0; i < kTogether; ++i) has_rows[i] = cells[first + i].empty() ? 0 : 1;
    for (uint32_t i = 0; i < kTogether; count += has_rows[i++]) ordinals[count] = first + i;
  }
  return {ordinals, count};
}

void SparseHistogram::sort_ordinals(size_t count, size_t bins) {
  uint32_t* next = ordinals_.data();
  const size_t words = ceil_div(bins, 64);
  if (words > 16 * count) return std::sort(next, next + count);
  for (size_t i = 0; i < count; ++i) bits_[next[i] / 64] |= uint64_t{1} << next[i] % 64;
  for (uint32_t word = 0; word < words; ++word) {
    for (uint64_t bits = std::exchange(bits_[word], 0); bits != 0; bits &= bits - 1)
      *next++ = 64 * word + lowest_bit(bits);
  }
}

}  // namespace gradwood
