// A table's bins, stored twice: by rows for adding up histograms, and by columns for sending rows
// left or right. layout.h explains the three kinds of storage.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <vector>

#include "binning/bin_search.h"
#include "binning/column_blocks.h"
#include "binning/cuts.h"
#include "binning/layout.h"
#include "core/buffer.h"
#include "core/span.h"
#include "core/workers.h"
#include "data/column_stats.h"
#include "data/table.h"

namespace gradwood {

// The stored entries of the listed features.
struct EntryLists {
  // By row: each entry's bin within the listed group, ascending.
  std::vector<size_t> row_starts;
  Buffer<uint32_t> group_bins;
  // By feature, unless a sorted column has them: each entry's row, ascending, and its bin.
  std::vector<size_t> feature_starts;
  Buffer<RowId> rows;
  Buffer<uint8_t> bins;
};

class BinnedTable {
 public:
  // For training: chooses the cuts as choose_cuts() does.
  BinnedTable(const Table& table, Span<const double> weights, Span<const uint32_t> categories,
              uint32_t max_bin, const Workers& workers);

  // For training, with given cuts. If those are the bins of sorted columns, `blocks` has the
  // columns, and must outlive this.
  BinnedTable(const Table& table, Cuts cuts, Span<const ColumnStats> stats, const Workers& workers,
              const ColumnBlocks* blocks = nullptr);

  // For following trees that were grown on `training`. It can give no histograms.
  BinnedTable(const Table& table, const BinnedTable& training, const Workers& workers);

  // For training on some rows of `whole`, by copying their bins. It must not have sorted columns.
  BinnedTable(const BinnedTable& whole, Span<const RowId> rows, const Workers& workers);

  // For training, with room for so many rows. append() fills it, and then finish() must follow. The
  // tables appended must be sparse if the layout was planned for a sparse one, and else dense.
  BinnedTable(size_t rows, std::shared_ptr<const Cuts> cuts, Layout layout);
  void append(const Table& table, Range rows, const Workers& workers);
  void finish(const Workers& workers);
  size_t filled() const { return filled_; }

  // Gives up the bytes by columns, and returns the arrays that remain, for a page file to keep.
  std::vector<AlignedBytes*> compact();

  size_t rows() const { return rows_; }
  const Cuts& cuts() const { return *cuts_; }
  const Layout& layout() const { return layout_; }

  const uint8_t* byte_rows(size_t group) const { return byte_rows_[group].data(); }
  const uint8_t* byte_column(size_t slot) const { return bytes_.data() + slot * column_stride_; }
  bool has_byte_columns() const { return bytes_.size() > 0; }
  const uint32_t* word_column(size_t column) const {
    return words_.data() + column * column_stride_;
  }
  const EntryLists& lists() const { return lists_; }

  // Calls visit(row, bin) for a listed feature's entries in the given rows.
  template <class Visit>
  void visit_listed(FeatureId id, Range rows, const Visit& visit) const {
    const RowId* const all = lists_.rows.data();
    const RowId* const end = all + lists_.feature_starts[id + 1];
    const RowId* entry = std::lower_bound(all + lists_.feature_starts[id], end, rows.begin);
    for (; entry < end && *entry < rows.end; ++entry)
      visit(*entry, lists_.bins.data()[entry - all]);
    if (!is_sorted(id)) return;
    (*blocks_)[id].visit([&](RowId row, size_t bin) {
      if (row - rows.begin < rows.size()) visit(row, bin);
    });
  }

 private:
  // Few enough that a row-major table's tile stays in cache while its columns are read in turn.
  static constexpr size_t kTileRows = 256;

  // Whether a sorted column has the feature's entries, in place of a list by feature.
  bool is_sorted(FeatureId id) const { return blocks_ != nullptr && !cuts()[id].is_categorical(); }
  void fill_columns(const Table& table, Span<const ColumnStats> stats, const Workers& workers);
  void allocate_columns();
  void fill_dense(const Table& table, Span<const BinSearch> searches, Range rows, size_t to);
  void fill_sparse(const Table& table, Span<const BinSearch> searches, Range rows, size_t to);
  void transpose_bytes(const Workers& workers);

  // In binned_lists.cpp.
  void size_lists(const Table& table, Range rows, const Workers& workers);
  std::vector<ColumnStats> count_listed() const;
  void list_by_feature(Span<const ColumnStats> stats, const Workers& workers);
  void select_lists(const EntryLists& whole, Span<const RowId> rows);
  void transpose_lists(const Workers& workers);

  size_t rows_;
  size_t filled_ = 0;
  size_t column_stride_ = staggered_stride<uint8_t>(rows_);
  std::shared_ptr<const Cuts> cuts_;
  const ColumnBlocks* blocks_ = nullptr;
  Layout layout_;
  std::vector<Buffer<uint8_t>> byte_rows_;
  Buffer<uint8_t> bytes_;
  Buffer<uint32_t> words_;
  EntryLists lists_;
};

}  // namespace gradwood
