#include "binning/binned_table.h"

#include <algorithm>
#include <array>
#include <utility>

#include "core/error.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

void check_shape(const Table& table, size_t features) {
  if (table.rows() == 0) fail("the table has no rows");
  if (table.features() != features) {
    fail("the table has ", table.features(), " features, but ", features, " were expected");
  }
}

}  // namespace

BinnedTable::BinnedTable(const Table& table, Span<const double> weights,
                         Span<const uint32_t> categories, uint32_t max_bin, const Workers& workers)
    : rows_(table.rows()) {
  check_shape(table, categories.size());
  const std::vector<ColumnStats> stats = column_stats(table, workers);
  cuts_ = std::make_shared<Cuts>(
      choose_cuts(Sample(table, weights), rows_, stats, categories, max_bin, workers));
  fill_columns(table, stats, workers);
  transpose_bytes(workers);
}

BinnedTable::BinnedTable(const Table& table, Cuts cuts, Span<const ColumnStats> stats,
                         const Workers& workers, const ColumnBlocks* blocks)
    : rows_(table.rows()), cuts_(std::make_shared<Cuts>(std::move(cuts))), blocks_(blocks) {
  fill_columns(table, stats, workers);
  transpose_bytes(workers);
}

BinnedTable::BinnedTable(const Table& table, const BinnedTable& training, const Workers& workers)
    : rows_(table.rows()), cuts_(training.cuts_) {
  fill_columns(table, column_stats(table, workers), workers);
}

BinnedTable::BinnedTable(const BinnedTable& whole, Span<const RowId> rows, const Workers& workers)
    : BinnedTable(rows.size(), whole.cuts_, whole.layout_) {
  filled_ = rows_;
  const auto select = [&](const auto& from, auto& to) {
    workers.for_each(to.size() / column_stride_, to.size(), [&](size_t column, size_t) {
      std::transform(
          rows.begin(), rows.end(), &to[column * column_stride_],
          [cells = &from[column * whole.column_stride_]](RowId row) { return cells[row]; });
    });
  };
  select(whole.bytes_, bytes_);
  select(whole.words_, words_);
  if (!whole.lists_.row_starts.empty()) select_lists(whole.lists_, rows);
  if (lists_.rows.size() > 0) transpose_lists(workers);
  transpose_bytes(workers);
}

BinnedTable::BinnedTable(size_t rows, std::shared_ptr<const Cuts> cuts, Layout layout)
    : rows_(rows), cuts_(std::move(cuts)), layout_(std::move(layout)) {
  allocate_columns();
}

void BinnedTable::allocate_columns() {
  bytes_ = Buffer<uint8_t>(layout_.slots.size() * column_stride_);
  words_ = Buffer<uint32_t>(layout_.word_columns * column_stride_);
}

void BinnedTable::fill_columns(const Table& table, Span<const ColumnStats> stats,
                               const Workers& workers) {
  check_shape(table, cuts_->size());
  layout_ = plan_layout(table, rows_, *cuts_, stats);
  allocate_columns();
  append(table, {0, rows_}, workers);
  if (table.is_sparse()) list_by_feature(stats, workers);
}

void BinnedTable::append(const Table& table, Range rows, const Workers& workers) {
  check_shape(table, cuts_->size());
  std::vector<BinSearch> searches;
  searches.reserve(cuts_->size());
  for (size_t id = 0; id < cuts_->size(); ++id) {
    searches.emplace_back((*cuts_)[id], layout_.features[id].bins() - 1);
  }
  if (table.is_sparse()) size_lists(table, rows, workers);
  workers.for_blocks(rows.size(), kTileRows, 3 * table.values_per_row(), [&](Range tile, size_t) {
    const Range from{rows.begin + tile.begin, rows.begin + tile.end};
    const size_t to = filled_ + tile.begin;
    table.is_sparse() ? fill_sparse(table, searches, from, to)
                      : fill_dense(table, searches, from, to);
  });
  filled_ += rows.size();
}

void BinnedTable::finish(const Workers& workers) {
  if (!lists_.row_starts.empty()) list_by_feature(count_listed(), workers);
  transpose_bytes(workers);
}

std::vector<AlignedBytes*> BinnedTable::compact() {
  bytes_ = {};
  std::vector<AlignedBytes*> arrays{&words_.memory(), &lists_.group_bins.memory(),
                                    &lists_.rows.memory(), &lists_.bins.memory()};
  for (Buffer<uint8_t>& rows : byte_rows_) arrays.push_back(&rows.memory());
  return arrays;
}

void BinnedTable::fill_dense(const Table& table, Span<const BinSearch> searches, Range rows,
                             size_t to) {
  const size_t count = rows.size();
  for (size_t slot = 0; slot < layout_.slots.size(); ++slot) {
    std::fill_n(&bytes_[slot * column_stride_ + to], count, 0);
  }
  std::array<double, kTileRows> values{};
  std::array<uint32_t, kTileRows> bins{};
  for (FeatureId id = 0; id < layout_.features.size(); ++id) {
    const FeatureLayout& feature = layout_.features[id];
    if (!feature.can_split()) continue;
    table.read(id, rows, values.data());
    const size_t first = feature.column * column_stride_ + to;
    dispatch([&](auto lanes) {
      if (feature.storage == Storage::kWords) {
        searches[id].find(lanes, values.data(), count, &words_[first]);
        return;
      }
      searches[id].find(lanes, values.data(), count, bins.data());
      uint8_t* codes = &bytes_[first];
      std::transform(codes, codes + count, bins.begin(), codes,
                     [place = feature.place_value](uint8_t code, uint32_t bin) {
                       return static_cast<uint8_t>(code + bin * place);
                     });
    });
  }
}

void BinnedTable::fill_sparse(const Table& table, Span<const BinSearch> searches, Range rows,
                              size_t to) {
  for (size_t slot = 0; slot < layout_.slots.size(); ++slot) {
    uint32_t code = 0;
    for (const FeatureId id : layout_.slots[slot].features) {
      code += layout_.features[id].absent_bin * layout_.features[id].place_value;
    }
    std::fill_n(&bytes_[slot * column_stride_ + to], rows.size(), code);
  }
  for (const Group& group : layout_.groups) {
    if (group.storage != Storage::kWords) continue;
    const FeatureLayout& feature = layout_.features[group.features[0]];
    std::fill_n(&words_[feature.column * column_stride_ + to], rows.size(), feature.absent_bin);
  }

  const auto first_listed_bin = static_cast<uint32_t>(layout_.groups.back().bins.begin);
  size_t next_entry = lists_.row_starts[to];
  std::vector<double> values;
  for (size_t row = rows.begin; row < rows.end; ++row) {
    const Span<const int32_t> stored = table.stored(row, values);
    dispatch([&](auto lanes) {
      for (size_t i = 0; i < stored.size(); ++i) {
        const auto id = static_cast<size_t>(stored[i]);
        const FeatureLayout& feature = layout_.features[id];
        uint32_t bin = 0;
        searches[id].find(lanes, &values[i], 1, &bin);
        const size_t cell = feature.column * column_stride_ + to + (row - rows.begin);
        if (feature.storage == Storage::kBytes) {
          bytes_[cell] += static_cast<uint8_t>((bin - feature.absent_bin) * feature.place_value);
        } else if (feature.storage == Storage::kWords) {
          words_[cell] = bin;
        } else if (feature.is_listed()) {
          lists_.group_bins[next_entry++] = feature.first_bin - first_listed_bin + bin;
        }
      }
    });
  }
}

void BinnedTable::transpose_bytes(const Workers& workers) {
  for (const Group& group : layout_.groups) {
    if (group.storage != Storage::kBytes) break;
    const size_t width = row_width(group.slots.size());
    uint8_t* const out = byte_rows_.emplace_back(rows_ * width).data();
    workers.for_blocks(rows_, 4 * kTileRows, width, [&](Range rows, size_t) {
      for (size_t slot = 0; slot < group.slots.size(); ++slot) {
        const uint8_t* column = byte_column(group.slots.begin + slot);
        uint8_t* cell = out + rows.begin * width + slot;
        for (size_t row = rows.begin, step = width; row < rows.end; ++row, cell += step)
          *cell = column[row];
      }
    });
  }
}

}  // namespace gradwood
