// The loops in which training spends most of its time: adding rows' gradients to their bins' cells.
//
// Rows come in batches, whose gradients are first copied side by side. A batch makes several passes
// over a group of bytes, each on as many slots as have room for their cells in the fastest cache.
// Meanwhile the next batch is fetched from memory, a cache line for each row of each pass.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <utility>

#include "binning/binned_table.h"
#include "core/buffer.h"

namespace gradwood {

constexpr size_t kRowsAhead = 12;  // how far past its last row a loop may read ids

// With exactly 256, the commonest codes of all slots would compete for the same cache sets.
constexpr size_t kSlotCells = kByteCodes + 8;

// Something for each row, so many bytes apart.
struct Strided {
  const void* first;
  size_t step;

  const uint8_t* of(RowId row) const { return static_cast<const uint8_t*>(first) + row * step; }
};

template <class Cell>
struct RowBatch {
  Span<const RowId> rows;
  const Cell* pairs;  // one for each of those
  const RowId* next;  // as many rows that are wanted later
  Strided all_pairs;  // where every row's pair is stored, to prefetch those of `next`
};

// Calls add(batch) on all the rows. `pairs` are NarrowCells or WideCells.
template <class Cells, class Add>
void for_batches(Span<const RowId> rows, const Cells pairs, const Add& add) {
  constexpr size_t kBatchRows = 512;
  std::array<typename Cells::Cell, kBatchRows> copied;
  for (size_t first = 0; first < rows.size(); first += kBatchRows) {
    const Span<const RowId> own = rows.slice(first, std::min(kBatchRows, rows.size() - first));
    for (size_t i = 0; i < own.size(); ++i) copied[i] = pairs[own[i]];
    add(RowBatch<typename Cells::Cell>{own,
                                       copied.data(),
                                       std::min(own.end(), rows.end() - own.size()),
                                       {pairs.stored, sizeof *pairs.stored}});
  }
}

// The slot count is a constant so that the compiler unrolls the row. Loads are what limits this
// loop, so one fetches four codes.
template <class Cell, size_t... kSlot>
void add_slots(const RowBatch<Cell> batch, const Strided codes, const Strided fetched, Cell* cells,
               std::index_sequence<kSlot...> /*slots*/) {
  for (size_t i = 0; i < batch.rows.size(); ++i) {
    prefetch_for_later(fetched.of(batch.next[i]));
    prefetch(codes.of(batch.rows[i + kRowsAhead]));
    const Cell pair = batch.pairs[i];
    const uint8_t* const row = codes.of(batch.rows[i]);
    uint32_t four = 0;
    const auto code = [&](size_t slot) {
      if (slot % 4 == 0) std::memcpy(&four, row + slot, sizeof four);
      return static_cast<uint8_t>(four >> slot % 4 * 8);
    };
    (((cells + kSlot * kSlotCells)[code(kSlot)] += pair), ...);
  }
}

template <class Cell, size_t... kIndex>
constexpr auto slot_loops(std::index_sequence<kIndex...> /*indices*/) {
  using Loop = void (*)(const RowBatch<Cell>&, Strided, Strided, Cell*);
  return std::array<Loop, sizeof...(kIndex)>{
      [](const RowBatch<Cell>& batch, Strided codes, Strided fetched, Cell* cells) {
        add_slots(batch, codes, fetched, cells, std::make_index_sequence<kIndex + 1>());
      }...};
}

// There are kSlotCells cells for each slot.
template <class Cell>
void add_bytes(const RowBatch<Cell>& batch, const uint8_t* byte_rows, size_t slots, Cell* cells) {
  constexpr size_t kFastestCache = size_t{32} << 10U;
  constexpr size_t kMostSlots = kFastestCache / (kByteCodes * sizeof(Cell));
  static constexpr auto kLoops = slot_loops<Cell>(std::make_index_sequence<kMostSlots>());
  const size_t width = row_width(slots);
  const size_t passes = ceil_div(slots, kMostSlots);
  for (size_t pass = 0; pass < passes; ++pass) {
    const Range own = piece(slots, passes, pass);
    kLoops[own.size() - 1](batch, {byte_rows + own.begin, width},
                           pass + 1 == passes ? Strided{byte_rows, width} : batch.all_pairs,
                           cells + own.begin * kSlotCells);
  }
}

template <class Cell>
void add_words(const RowBatch<Cell> batch, const uint32_t* bins, Cell* cells) {
  for (size_t i = 0; i < batch.rows.size(); ++i) cells[bins[batch.rows[i]]] += batch.pairs[i];
}

// Rows add only their stored entries. Returns the sum of their pairs.
template <class Cell>
Cell add_lists(const RowBatch<Cell> batch, const EntryLists& lists, Cell* cells) {
  constexpr size_t kBinsPerLine = kCacheLine / sizeof(uint32_t);
  const size_t* starts = lists.row_starts.data();
  const uint32_t* bins = lists.group_bins.data();
  Cell total{};
  for (size_t i = 0; i < batch.rows.size(); ++i) {
    prefetch(starts + batch.rows[i + kRowsAhead]);
    const uint32_t* soon = bins + starts[batch.rows[i + kRowsAhead / 2]];
    for (size_t line = 0; line < 3; ++line) prefetch(soon + line * kBinsPerLine);
    const Cell pair = batch.pairs[i];
    total += pair;
    for (size_t entry = starts[batch.rows[i]], end = starts[batch.rows[i] + 1]; entry < end;
         ++entry)
      cells[bins[entry]] += pair;
  }
  return total;
}

}  // namespace gradwood
