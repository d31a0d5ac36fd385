#include "grow/accumulator.h"

#include <algorithm>
#include <array>
#include <utility>

#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr size_t kRowsAhead = 24;  // how early a row is prefetched

// With exactly 256, the commonest codes of all slots would compete for the same cache sets.
constexpr size_t kSlotCells = kByteCodes + 8;

// The slot count is a constant so that the compiler unrolls the row, with no index arithmetic.
template <class Cell, size_t... kSlot>
void add_byte_rows(const uint8_t* bins, const Cell* pairs, Span<const RowId> rows, Cell* cells,
                   std::index_sequence<kSlot...> /*slots*/) {
  constexpr size_t kWidth = row_width(sizeof...(kSlot));
  for (const RowId& row : rows) {
    const size_t ahead = (&row)[kRowsAhead];
    prefetch(bins + ahead * kWidth);
    prefetch(pairs + ahead);
    const Cell pair = pairs[row];
    const uint8_t* codes = bins + row * kWidth;
    (((cells + kSlot * kSlotCells)[codes[kSlot]] += pair), ...);
  }
}

template <class Cell, size_t... kIndex>
constexpr auto byte_kernels(std::index_sequence<kIndex...> /*indices*/) {
  using Kernel = void (*)(const uint8_t*, const Cell*, Span<const RowId>, Cell*);
  return std::array<Kernel, sizeof...(kIndex)>{
      [](const uint8_t* bins, const Cell* pairs, Span<const RowId> rows, Cell* cells) {
        add_byte_rows(bins, pairs, rows, cells, std::make_index_sequence<kIndex + 1>());
      }...};
}

template <class Cell>
void add_words(const uint32_t* bins, const Cell* pairs, Span<const RowId> rows, Cell* cells) {
  for (const RowId row : rows) cells[bins[row]] += pairs[row];
}

// Rows add only their stored entries; what is left of the total belongs to the absent bin.
template <class Cell>
void add_lists(const BinnedTable& table, const Group& group, const Cell* pairs,
               Span<const RowId> rows, Cell* cells) {
  const size_t* starts = table.lists().row_starts.data();
  const uint32_t* bins = table.lists().group_bins.data();
  constexpr size_t kBinsPerLine = kCacheLine / sizeof(uint32_t);
  Cell total{};
  for (const RowId& row : rows) {
    prefetch(starts + (&row)[kRowsAhead]);
    prefetch(pairs + (&row)[kRowsAhead]);
    const uint32_t* soon = bins + starts[(&row)[kRowsAhead / 4]];
    for (size_t line = 0; line < 3; ++line) prefetch(soon + line * kBinsPerLine);
    const Cell pair = pairs[row];
    total += pair;
    for (size_t entry = starts[row], end = starts[row + 1]; entry < end; ++entry)
      cells[bins[entry]] += pair;
  }
  for (const FeatureId id : group.features) {
    const FeatureLayout& feature = table.layout().features[id];
    Cell* own = cells + (feature.first_bin - group.bins.begin);
    Cell stored{};
    for (size_t bin = 0; bin < feature.padded_bins(); ++bin) stored += own[bin];
    own[feature.absent_bin] += total - stored;
  }
}

// Turns a slot's cells into each of its features' bins, highest digit first: the runs of codes with
// one value of that digit add up to its bin, and are then folded together for the lower digits.
template <class Cell>
void spread_slot(const Layout& layout, const Slot& slot, Cell* codes, Cell* group_bins,
                 size_t first_bin) {
  for (auto id = slot.features.rbegin(); id != slot.features.rend(); ++id) {
    const FeatureLayout& feature = layout.features[*id];
    if (!feature.can_split()) continue;
    Cell* bins = group_bins + (feature.first_bin - first_bin);
    const size_t place = feature.place_value;
    Cell running{};
    if (place == 1) {
      for (size_t bin = 0, end = feature.bins(); bin < end; ++bin) {
        running += codes[bin];
        bins[bin] = running;
      }
    } else {
      for (size_t bin = 0; bin < feature.bins(); ++bin) {
        const Cell* run = codes + bin * place;
        for (size_t i = 0; i < place; ++i) running += run[i];
        for (size_t i = 0; i < place && bin > 0; ++i) codes[i] += run[i];
        bins[bin] = running;
      }
    }
    std::fill(bins + feature.bins(), bins + feature.padded_bins(), running);
  }
}

template <class Cell>
void make_running(const Layout& layout, const Group& group, Cell* cells) {
  for (const FeatureId id : group.features) {
    Cell running{};
    for (Cell& cell : Span<Cell>(cells, layout.features[id].padded_bins())) {
      running += cell;
      cell = running;
    }
    cells += layout.features[id].padded_bins();
  }
}

template <class Cell>
void unpack_all(const Cell* cells, size_t count, int shift, bool adds, int64_t Sums::* field,
                int64_t* __restrict out) {
  if (adds) {
    for (size_t i = 0; i < count; ++i) out[i] += unpack(cells[i], shift).*field;
  } else {
    for (size_t i = 0; i < count; ++i) out[i] = unpack(cells[i], shift).*field;
  }
}

}  // namespace

Accumulator::Accumulator(const BinnedTable& table)
    : table_(&table), rows_(std::min(table.rows(), kCellRows) + kRowsAhead, 0) {}

size_t Accumulator::bring_positive_forward(size_t count, const FixedGradients& gradients) {
  if (spare_.size() < count) spare_ = Buffer<RowId>(rows_.size());
  size_t positives = 0;
  gradients.with_cells([&, rows = rows_.data(), spare = spare_.data(),
                        shift = gradients.shift()](const auto* pairs) {
    size_t front = 0;
    for (size_t i = 0; i < count; ++i) {
      prefetch(pairs + rows[i + kRowsAhead]);
      const RowId row = rows[i];
      rows[front] = spare[i - front] = row;
      front += unpack(pairs[row], shift).grad > 0 ? 1U : 0U;
    }
    positives = front;
  });
  std::copy_n(spare_.data(), count - positives, &rows_[positives]);
  return positives;
}

template <class Cell>
Cell* Accumulator::cells(size_t count) {
  if (cells_.size() < count * sizeof(Cell)) cells_ = Buffer<std::byte>(count * sizeof(Cell));
  return reinterpret_cast<Cell*>(cells_.data());
}

// Leaves the group's running sums at the start of the cells.
void Accumulator::add_up(const BinnedTable& page, size_t group_index, Range positions,
                         const FixedGradients& gradients) {
  const Layout& layout = table_->layout();
  const Group& group = layout.groups[group_index];
  const Span<const RowId> rows(&rows_[positions.begin], positions.size());
  gradients.with_cells([&](const auto* pairs) {
    using Cell = std::decay_t<decltype(*pairs)>;
    const size_t slot_cells = group.slots.size() * kSlotCells;
    Cell* bins = cells<Cell>(group.bins.size() + slot_cells);
    if (group.storage == Storage::kBytes) {
      static constexpr auto kKernels =
          byte_kernels<Cell>(std::make_index_sequence<kMaxGroupSlots>());
      Cell* codes = bins + group.bins.size();
      std::fill_n(codes, slot_cells, Cell{});
      kKernels[group.slots.size() - 1](page.byte_rows(group_index), pairs, rows, codes);
      for (size_t slot = 0; slot < group.slots.size(); ++slot) {
        spread_slot(layout, layout.slots[group.slots.begin + slot], codes + slot * kSlotCells, bins,
                    group.bins.begin);
      }
      return;
    }
    std::fill_n(bins, group.bins.size(), Cell{});
    if (group.storage == Storage::kWords) {
      add_words(page.word_column(layout.features[group.features[0]].column), pairs, rows, bins);
    } else {
      add_lists(page, group, pairs, rows, bins);
    }
    make_running(layout, group, bins);
  });
}

void Accumulator::drain(size_t group, const FixedGradients& gradients, bool adds, bool is_positive,
                        Histogram& histogram) {
  const Range range = table_->layout().groups[group].bins;
  const RunningSums out = histogram.from(range.begin);
  gradients.with_cells([&](const auto* pairs) {
    const auto* bins = cells<std::decay_t<decltype(*pairs)>>(range.size());
    dispatch([&, shift = gradients.shift()](auto) {
      unpack_all(bins, range.size(), shift, adds, &Sums::grad, out.grad);
      unpack_all(bins, range.size(), shift, adds, &Sums::hess, out.hess);
      if (out.is_counted()) unpack_all(bins, range.size(), shift, adds, &Sums::rows, out.rows);
      if (is_positive)
        unpack_all(bins, range.size(), shift, adds, &Sums::grad,
                   histogram.positive() + range.begin);
    });
  });
}

}  // namespace gradwood
