// How a table's bins are stored. The layout decides the speed and never the model.
//
// Most features live in a slot of one byte a row. Features with few bins share a slot, as the
// digits of one mixed-radix number, so that one addition serves all their histograms. A feature
// with more than 256 bins takes a 32-bit word a row, and a rare feature of a sparse table is kept
// as a list of its entries. A group is what one pass over a node's rows adds up.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "binning/cuts.h"
#include "core/index.h"
#include "core/span.h"
#include "data/column_stats.h"
#include "data/table.h"

namespace gradwood {

constexpr uint32_t kByteCodes = 256;
constexpr size_t kMaxGroupSlots = 32;
constexpr uint32_t kBinAlignment = 8;  // one AVX-512 vector of sums

enum class Storage : uint8_t { kBytes, kWords, kList };

struct FeatureLayout {
  Storage storage = Storage::kBytes;
  uint32_t value_bins = 1;
  bool has_missing = false;  // missing values then take one more bin, the last
  uint32_t column = 0;       // among the slots, or among the word columns
  uint32_t place_value = 1;  // of this feature's digit in its slot
  uint32_t absent_bin = 0;   // of the rows that a sparse table does not store
  uint32_t first_bin = 0;    // in a histogram

  uint32_t bins() const { return value_bins + (has_missing ? 1 : 0); }

  // A single bin allows no split, so it takes no room in a histogram.
  bool can_split() const { return bins() > 1; }
  bool is_listed() const { return storage == Storage::kList && can_split(); }
  size_t padded_bins() const { return can_split() ? round_up(bins(), kBinAlignment) : 0; }
};

struct Slot {
  std::vector<FeatureId> features;  // lowest digit first
  uint32_t codes = 1;
};

struct Group {
  Storage storage = Storage::kBytes;
  std::vector<FeatureId> features;  // those that can split, in histogram order
  Range bins;                       // in a histogram
  Range slots;                      // for bytes
  size_t additions_per_row = 1;
};

struct Layout {
  std::vector<FeatureLayout> features;
  std::vector<Slot> slots;
  std::vector<Group> groups;
  size_t word_columns = 0;
  size_t histogram_bins = 0;

  // Of any one feature.
  size_t most_bins() const {
    size_t most = 0;
    for (const FeatureLayout& feature : features) most = std::max<size_t>(most, feature.bins());
    return most;
  }
};

// The bytes that a row of so many slots takes: a power of two, so that it lies in one cache line.
constexpr size_t row_width(size_t slots) {
  size_t width = 1;
  while (width < slots) width *= 2;
  return width;
}

// For so many `rows`, of which `table` may have only some.
Layout plan_layout(const Table& table, size_t rows, const Cuts& cuts,
                   Span<const ColumnStats> stats);

}  // namespace gradwood
