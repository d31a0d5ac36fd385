// A stable sort by integer key that visits only the bits in which the keys differ, so doubles that
// began as float32 or as small integers sort in fewer passes.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/bits.h"

namespace gradwood {

// Sorts `items` by key(item), an int64_t. `spare` is scratch space.
template <class Item, class Key>
void radix_sort(std::vector<Item>& items, std::vector<Item>& spare, const Key& key) {
  constexpr size_t kFewItems = 256;
  constexpr int kMostDigitBits = 12;
  if (items.size() <= kFewItems) {
    std::stable_sort(items.begin(), items.end(),
                     [&](const Item& a, const Item& b) { return key(a) < key(b); });
    return;
  }

  const auto unsigned_key = [&](const Item& item) {
    return static_cast<uint64_t>(key(item) ^ INT64_MIN);
  };
  uint64_t varying = 0;
  for (const Item& item : items) varying |= unsigned_key(item) ^ unsigned_key(items[0]);
  if (varying == 0) return;
  const auto low = static_cast<int>(lowest_bit(varying));
  const int high = bit_width(varying);
  const int passes = (high - low + kMostDigitBits - 1) / kMostDigitBits;
  const int digit_bits = (high - low + passes - 1) / passes;
  const size_t digits = size_t{1} << digit_bits;

  spare.resize(items.size());
  std::array<uint32_t, size_t{1} << kMostDigitBits> next{};
  for (int shift = low; shift < high; shift += digit_bits) {
    const auto digit = [&](const Item& item) { return unsigned_key(item) >> shift & (digits - 1); };
    std::fill_n(next.begin(), digits, 0);
    for (const Item& item : items) ++next[digit(item)];
    uint32_t start = 0;
    for (size_t d = 0; d < digits; ++d) start += std::exchange(next[d], start);
    for (const Item& item : items) spare[next[digit(item)]++] = item;
    items.swap(spare);
  }
}

}  // namespace gradwood
