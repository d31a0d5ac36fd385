// The sets of rows that have the same key.
#pragma once

#include <cstdint>
#include <vector>

#include "core/bits.h"
#include "core/index.h"
#include "core/random.h"
#include "core/span.h"

namespace gradwood {

struct RowSets {
  explicit RowSets(Span<const uint64_t> keys) : first_of(keys.size()), sizes(keys.size()) {
    constexpr RowId kFree = UINT32_MAX;
    std::vector<RowId> slots(size_t{2} << bit_width(keys.size()), kFree);
    const size_t mask = slots.size() - 1;
    for (RowId row = 0; row < keys.size(); ++row) {
      size_t slot = RandomKey(keys[row]).bits() & mask;
      while (slots[slot] != kFree && keys[slots[slot]] != keys[row]) slot = (slot + 1) & mask;
      if (slots[slot] == kFree) slots[slot] = row;
      first_of[row] = slots[slot];
      count += sizes[first_of[row]]++ == 0 ? 1U : 0U;
    }
  }

  std::vector<RowId> first_of;  // each row's set
  std::vector<uint32_t> sizes;  // by first row
  size_t count = 0;
};

}  // namespace gradwood
