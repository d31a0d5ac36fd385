// One pass over a whole table, for the facts that a sample could miss.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/bits.h"
#include "core/workers.h"
#include "data/table.h"

namespace gradwood {

struct ColumnStats {
  int64_t lowest_key = INT64_MAX;  // ordered keys of the extreme present values
  int64_t highest_key = INT64_MIN;
  size_t missing = 0;
  size_t nonzeros = 0;  // present and not zero
  size_t stored = 0;    // in a sparse table

  bool has_values() const { return lowest_key <= highest_key; }
  double lowest() const { return from_ordered_key(lowest_key); }
  double highest() const { return from_ordered_key(highest_key); }
};

std::vector<ColumnStats> column_stats(const Table& table, const Workers& workers);

}  // namespace gradwood
