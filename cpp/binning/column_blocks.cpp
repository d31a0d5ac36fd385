#include "binning/column_blocks.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "binning/layout.h"
#include "binning/rounding.h"
#include "core/error.h"
#include "core/radix_sort.h"

namespace gradwood {
namespace {

struct Item {
  int64_t key;
  RowId row;

  bool operator<(const Item& other) const { return key < other.key; }
};

struct alignas(kCacheLine) Scratch {
  std::vector<Item> items;
  std::vector<Item> spare;
};

// Calls visit(row, value) down a dense column.
template <class Visit>
void read_column(const Table& table, FeatureId feature, const Visit& visit) {
  std::array<double, 1024> values{};
  for (size_t first = 0; first < table.rows(); first += values.size()) {
    const Range rows{first, std::min(first + values.size(), table.rows())};
    table.read(feature, rows, values.data());
    for (size_t i = 0; i < rows.size(); ++i) visit(static_cast<RowId>(first + i), values[i]);
  }
}

void merge_roundings(std::vector<Item>& items) {
  const auto value_at = [&](size_t i) { return from_ordered_key(items[i].key); };
  for_roundings(items.size(), value_at, [&](Range run) {
    for (size_t i = run.begin; i < run.end; ++i) items[i].key = items[run.begin].key;
  });
}

// Where each bin starts. A bin's bound on the gain grows with its size squared, over the rows
// beyond it, so bins shrink as a square root toward both ends. `coarseness` scales them all.
std::vector<uint32_t> divide(const std::vector<Item>& items, const SortedColumn& column,
                             size_t zeros, double coarseness) {
  constexpr double kEnds = 32;  // they shrink within this fraction of the rows
  const auto rows = static_cast<double>(items.size() + zeros);
  std::vector<uint32_t> starts;
  const auto divide_part = [&](size_t begin, size_t end, size_t zeros_before) {
    const Item* const first = items.data();
    for (size_t start = begin; start < end;) {
      starts.push_back(static_cast<uint32_t>(start));
      const auto rank = static_cast<double>(start + zeros_before);
      const double beyond = std::min({rank, rows - rank, rows / kEnds});
      const auto size = 1 + static_cast<size_t>(coarseness * (std::sqrt(beyond) + 1));
      // Ties stay together, and many of them get a bin to themselves.
      const auto [low, high] =
          std::equal_range(first + start, first + end, first[std::min(start + size, end) - 1]);
      const bool is_heavy = 2 * static_cast<size_t>(high - low) > size && low > first + start;
      start = static_cast<size_t>((is_heavy ? low : high) - first);
    }
  };
  divide_part(0, column.negatives, 0);
  if (zeros > 0 || items.empty()) starts.push_back(static_cast<uint32_t>(column.negatives));
  divide_part(column.negatives, items.size(), zeros);
  starts.push_back(static_cast<uint32_t>(items.size()));
  return starts;
}

std::vector<double> cut_into_bins(const std::vector<Item>& items, size_t zeros,
                                  SortedColumn& column) {
  constexpr size_t kMostBins = kByteCodes - 1;
  constexpr size_t kManyTies = 8;
  constexpr double kFinest = 6;
  size_t values = 0;
  for (const SortedEntry entry : column.entries) values += starts_value(entry);
  double coarseness = values < kMostBins && values * kManyTies <= items.size() ? 0 : kFinest;
  do {
    column.bin_starts = divide(items, column, zeros, coarseness);
    coarseness *= std::max(1.02, static_cast<double>(column.bin_starts.size()) / kMostBins);
  } while (column.bin_starts.size() - 1 > kMostBins);

  std::vector<double> cuts;
  for (size_t bin = 0; bin + 1 < column.bin_starts.size(); ++bin) {
    const size_t start = column.bin_starts[bin];
    const size_t end = column.bin_starts[bin + 1];
    column.is_mixed.push_back(start < end && items[start].key != items[end - 1].key ? 1 : 0);
    if (bin > 0) cuts.push_back(start < end ? from_ordered_key(items[start].key) : 0);
  }
  return cuts;
}

}  // namespace

ColumnBlocks::ColumnBlocks(const Table& table, Span<const uint32_t> categories,
                           const Workers& workers)
    : stats_(column_stats(table, workers)), cuts_(table.features()), columns_(table.features()) {
  if (categories.size() != table.features())
    fail("there must be one count of categories for each feature");
  std::vector<size_t> starts{0};
  for (size_t id = 0; id < columns_.size(); ++id) {
    cuts_[id].categories = categories[id];
    const ColumnStats& feature = stats_[id];
    columns_[id].has_zeros = feature.nonzeros + feature.missing < table.rows();
    const size_t listed = feature.nonzeros + (columns_[id].has_zeros ? feature.missing : 0);
    starts.push_back(starts.back() + (categories[id] > 0 ? 0 : listed));
  }
  entries_ = Buffer<uint32_t>(starts.back());
  for (size_t id = 0; id < columns_.size(); ++id) {
    columns_[id].entries = {entries_.data() + starts[id], starts[id + 1] - starts[id]};
  }
  const Buffer<double> stored = table.is_sparse() ? transpose(table) : Buffer<double>();

  std::vector<Scratch> scratch(workers.count());
  const size_t cost = 10 * table.rows() * table.values_per_row();
  workers.for_each(columns_.size(), cost, [&](size_t id, size_t worker) {
    if (categories[id] > 0) return;
    SortedColumn& column = columns_[id];
    auto& [items, spare] = scratch[worker];
    const Span<uint32_t> all = column.entries;
    items.clear();
    items.reserve(stats_[id].nonzeros);
    size_t missing = 0;
    const auto visit = [&, &items = items](RowId row, double value) {
      if (!std::isnan(value)) {
        if (value != 0) items.push_back({ordered_key(value), row});
      } else if (column.has_zeros) {
        all[missing++] = row;
      }
    };
    if (!table.is_sparse()) read_column(table, static_cast<FeatureId>(id), visit);
    for (size_t i = 0; i < all.size() && table.is_sparse(); ++i)
      visit(all[i], stored[starts[id] + i]);
    radix_sort(items, spare, [](const Item& item) { return item.key; });
    merge_roundings(items);

    column.missing = all.slice(0, missing);
    column.entries = all.slice(missing, items.size());
    for (size_t i = 0; i < items.size(); ++i) {
      const uint32_t is_new = i == 0 || items[i].key != items[i - 1].key ? 1 : 0;
      column.entries[i] = items[i].row | is_new << 31U;
      column.negatives += items[i].key < 0 ? 1U : 0U;
    }
    cuts_[id].cuts = cut_into_bins(items, table.rows() - items.size() - stats_[id].missing, column);
  });
}

// Lists each column's rows, unsorted, and returns their values in the same places.
Buffer<double> ColumnBlocks::transpose(const Table& table) {
  Buffer<double> stored(entries_.size());
  std::vector<uint32_t*> next;
  next.reserve(columns_.size());
  for (const SortedColumn& column : columns_) next.push_back(column.entries.data());
  std::vector<double> values;
  for (RowId row = 0; row < table.rows(); ++row) {
    const Span<const int32_t> features = table.stored(row, values);
    for (size_t i = 0; i < features.size(); ++i) {
      const auto id = static_cast<size_t>(features[i]);
      const bool is_listed = std::isnan(values[i]) ? columns_[id].has_zeros : values[i] != 0;
      if (!is_listed || cuts_[id].is_categorical()) continue;
      stored[static_cast<size_t>(next[id] - entries_.data())] = values[i];
      *next[id]++ = row;
    }
  }
  return stored;
}

}  // namespace gradwood
