#include "hist/accumulator.h"

#include <algorithm>

#include "hist/add_rows.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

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
void make_running(Span<Cell> cells) {
  Cell running{};
  for (Cell& cell : cells) {
    running += cell;
    cell = running;
  }
}

// What the stored entries leave of the total belongs to each feature's absent bin.
template <class Cell>
void complete_lists(const Layout& layout, const Group& group, const Cell total, Cell* cells) {
  for (const FeatureId id : group.features) {
    const FeatureLayout& feature = layout.features[id];
    const size_t bins = feature.padded_bins();
    make_running<Cell>({cells, bins});
    const Cell absent = total - cells[bins - 1];
    for (size_t bin = feature.absent_bin; bin < bins; ++bin) cells[bin] += absent;
    cells += bins;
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
    : table_(&table), rows_(std::min(table.rows(), kCellRows) + kRowsAhead) {}

// The loops look ahead, and what an earlier page left there need not be a row of this one.
RowId* Accumulator::room_for(size_t count) {
  std::fill_n(&rows_[count], kRowsAhead, 0);
  return rows_.data();
}

size_t Accumulator::bring_positive_forward(size_t count, const FixedGradients& gradients) {
  if (spare_.size() < count) spare_ = Buffer<RowId>(rows_.size());
  size_t positives = 0;
  gradients.with_cells(
      [&, rows = rows_.data(), spare = spare_.data(), shift = gradients.shift()](const auto pairs) {
        size_t front = 0;
        for (size_t i = 0; i < count; ++i) {
          prefetch(pairs.stored + rows[i + kRowsAhead]);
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
  gradients.with_cells([&](auto pairs) {
    using Cell = typename decltype(pairs)::Cell;
    const size_t slots = group.slots.size();
    Cell* bins = cells<Cell>(group.bins.size() + slots * kSlotCells);
    if (group.storage == Storage::kBytes) {
      Cell* codes = bins + group.bins.size();
      std::fill_n(codes, slots * kSlotCells, Cell{});
      for_batches(rows, pairs, [&](const auto& batch) {
        add_bytes(batch, page.byte_rows(group_index), slots, codes);
      });
      for (size_t slot = 0; slot < slots; ++slot) {
        spread_slot(layout, layout.slots[group.slots.begin + slot], codes + slot * kSlotCells, bins,
                    group.bins.begin);
      }
      return;
    }
    std::fill_n(bins, group.bins.size(), Cell{});
    if (group.storage == Storage::kWords) {
      const uint32_t* words = page.word_column(layout.features[group.features[0]].column);
      for_batches(rows, pairs, [&](const auto& batch) { add_words(batch, words, bins); });
      make_running<Cell>({bins, group.bins.size()});
    } else {
      Cell total{};
      for_batches(rows, pairs,
                  [&](const auto& batch) { total += add_lists(batch, page.lists(), bins); });
      complete_lists(layout, group, total, bins);
    }
  });
}

void Accumulator::drain(size_t group, Range range, const FixedGradients& gradients, bool adds,
                        bool is_positive, Histogram& histogram) {
  const size_t first = range.begin - table_->layout().groups[group].bins.begin;
  const RunningSums out = histogram.from(range.begin);
  gradients.with_cells([&](auto pairs) {
    const auto* bins = cells<typename decltype(pairs)::Cell>(0) + first;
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
