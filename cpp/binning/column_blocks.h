// Each ordered feature's rows in order of value, sorted once for every round.
//
// A column lists only the rows that are neither zero nor missing, so a sparse table costs its
// entries and its dense copy gives the same column. Values are not copied: a flag on each entry
// shows where a new one starts, and the few that become thresholds are read from the table.
//
// Each column is also cut into bins, for histograms that tell which stretches are worth scanning.
// These bins decide the speed and never the model. Zero has one to itself.
#pragma once

#include <cstdint>
#include <vector>

#include "binning/cuts.h"
#include "core/buffer.h"
#include "core/span.h"
#include "core/workers.h"
#include "data/column_stats.h"
#include "data/table.h"

namespace gradwood {

// A row, with the top bit set if its value differs from the entry before.
using SortedEntry = uint32_t;
inline RowId row_of(SortedEntry entry) { return entry & INT32_MAX; }
inline uint32_t starts_value(SortedEntry entry) { return entry >> 31U; }

struct SortedColumn {
  Span<SortedEntry> entries;
  bool has_zeros = false;
  size_t negatives = 0;  // how many entries come before the zeros
  Span<RowId> missing;   // listed only if there are zeros, to tell the two apart

  std::vector<uint32_t> bin_starts;  // among the entries, with the end
  std::vector<uint8_t> is_mixed;     // whether a bin has more than one value

  Span<const SortedEntry> in_bin(size_t bin) const {
    return {entries.data() + bin_starts[bin], bin_starts[bin + 1] - bin_starts[bin]};
  }

  // Calls each(row, bin) for the rows that it lists.
  template <class Each>
  void visit(const Each& each) const {
    for (size_t bin = 0; bin < is_mixed.size(); ++bin) {
      for (const SortedEntry entry : in_bin(bin)) each(row_of(entry), bin);
    }
    for (const RowId row : missing) each(row, is_mixed.size());
  }
};

class ColumnBlocks {
 public:
  // `categories` has each feature's number of categories, or 0. Categories get no column.
  ColumnBlocks(const Table& table, Span<const uint32_t> categories, const Workers& workers);

  const SortedColumn& operator[](FeatureId feature) const { return columns_[feature]; }
  const std::vector<ColumnStats>& stats() const { return stats_; }
  const Cuts& cuts() const { return cuts_; }
  size_t entries() const { return entries_.size(); }

 private:
  Buffer<double> transpose(const Table& table);

  std::vector<ColumnStats> stats_;
  Cuts cuts_;
  std::vector<SortedColumn> columns_;
  Buffer<uint32_t> entries_;
};

}  // namespace gradwood
