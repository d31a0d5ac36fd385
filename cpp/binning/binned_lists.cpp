// The part of BinnedTable that keeps its EntryLists, which only a sparse table has.
#include <algorithm>
#include <numeric>
#include <utility>

#include "binning/binned_table.h"

namespace gradwood {

// Sets where the entries of the rows being appended start, and makes room for them.
void BinnedTable::size_lists(const Table& table, Range rows, const Workers& workers) {
  lists_.row_starts.resize(rows_ + 1);
  size_t* const starts = &lists_.row_starts[filled_];
  workers.for_blocks(rows.size(), kTileRows, table.values_per_row(), [&](Range tile, size_t) {
    for (size_t i = tile.begin; i < tile.end; ++i) {
      for (const int32_t id : table.stored_features(rows.begin + i)) {
        starts[i + 1] += layout_.features[static_cast<size_t>(id)].is_listed() ? 1U : 0U;
      }
    }
  });
  std::partial_sum(starts, starts + rows.size() + 1, starts);

  // Room for the rows to come too, if they are like these.
  const size_t entries = starts[rows.size()];
  if (entries <= lists_.group_bins.size()) return;
  const size_t to_come = rows_ - filled_ - rows.size();
  Buffer<uint32_t> larger(entries + std::min(entries, to_come * (1 + entries / (rows_ - to_come))));
  std::copy_n(lists_.group_bins.data(), starts[0], larger.data());
  lists_.group_bins = std::move(larger);
}

// Statistics that say only how many entries each listed feature has here.
std::vector<ColumnStats> BinnedTable::count_listed() const {
  const Range bins = layout_.groups.back().bins;
  std::vector<size_t> in_bin(bins.size());
  for (size_t entry = 0; entry < lists_.row_starts.back(); ++entry)
    ++in_bin[lists_.group_bins[entry]];
  std::vector<ColumnStats> counts(layout_.features.size());
  for (FeatureId id = 0; id < counts.size(); ++id) {
    const FeatureLayout& feature = layout_.features[id];
    if (!feature.is_listed()) continue;
    const size_t* const own = &in_bin[feature.first_bin - bins.begin];
    counts[id].stored = std::accumulate(own, own + feature.bins(), size_t{0});
  }
  return counts;
}

void BinnedTable::list_by_feature(Span<const ColumnStats> stats, const Workers& workers) {
  lists_.feature_starts.assign(1, 0);
  for (FeatureId id = 0; id < stats.size(); ++id) {
    const size_t entries =
        layout_.features[id].is_listed() && !is_sorted(id) ? stats[id].stored : 0;
    lists_.feature_starts.push_back(lists_.feature_starts.back() + entries);
  }
  lists_.rows = Buffer<RowId>(lists_.feature_starts.back());
  lists_.bins = Buffer<uint8_t>(lists_.feature_starts.back());
  if (lists_.rows.size() > 0) transpose_lists(workers);
}

// Fills the lists by feature from those by row.
void BinnedTable::transpose_lists(const Workers& workers) {
  const Group& group = layout_.groups.back();
  std::vector<FeatureId> owners;  // of each aligned run of the group's bins
  for (const FeatureId id : group.features) {
    owners.insert(owners.end(), layout_.features[id].padded_bins() / kBinAlignment, id);
  }
  // Each worker takes some of the features out of every row, so no two write to one list.
  std::vector<size_t> next = lists_.feature_starts;
  const size_t parts = std::min(workers.count(), group.features.size());
  workers.for_each(parts, 4 * lists_.rows.size(), [&](size_t part, size_t) {
    const Range mine = piece(group.features.size(), parts, part);
    const size_t first_bin =
        layout_.features[group.features[mine.begin]].first_bin - group.bins.begin;
    const FeatureId last = group.features[mine.end - 1];
    for (RowId row = 0; row < rows_; ++row) {
      const uint32_t* begin = lists_.group_bins.data() + lists_.row_starts[row];
      const uint32_t* end = lists_.group_bins.data() + lists_.row_starts[row + 1];
      for (const uint32_t* bin = std::lower_bound(begin, end, first_bin); bin < end; ++bin) {
        const FeatureId id = owners[*bin / kBinAlignment];
        if (id > last) break;
        if (is_sorted(id)) continue;
        lists_.rows[next[id]] = row;
        lists_.bins[next[id]++] =
            static_cast<uint8_t>(group.bins.begin + *bin - layout_.features[id].first_bin);
      }
    }
  });
}

// Copies the lists by row, and leaves room in those by feature. A row may be selected many times.
void BinnedTable::select_lists(const EntryLists& whole, Span<const RowId> rows) {
  std::vector<size_t>& starts = lists_.row_starts;
  std::vector<uint32_t> copies(whole.row_starts.size());
  starts.assign(1, 0);
  for (const RowId row : rows) {
    starts.push_back(starts.back() + whole.row_starts[row + 1] - whole.row_starts[row]);
    ++copies[row];
  }
  lists_.group_bins = Buffer<uint32_t>(starts.back());
  for (size_t i = 0; i < rows_; ++i) {
    std::copy_n(whole.group_bins.data() + whole.row_starts[rows[i]], starts[i + 1] - starts[i],
                lists_.group_bins.data() + starts[i]);
  }
  size_t entries = 0;
  size_t entry = 0;
  for (const size_t start : whole.feature_starts) {
    for (; entry < start; ++entry) entries += copies[whole.rows[entry]];
    lists_.feature_starts.push_back(entries);
  }
  lists_.rows = Buffer<RowId>(entries);
  lists_.bins = Buffer<uint8_t>(entries);
}

}  // namespace gradwood
