// Some of a block's 512 rows, a bit each. One operation on a set is one AVX-512 instruction, and
// plain enough for any compiler to vectorise.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "core/buffer.h"

namespace gradwood {

struct alignas(kCacheLine) RowSet {
  static constexpr size_t kBytes = 64;
  static constexpr size_t kRows = 8 * kBytes;

  std::array<uint64_t, kBytes / 8> words;

  // Neighbouring rows lie in different bytes, which suits both add() and to_bytes().
  void add(size_t row) {
    reinterpret_cast<uint8_t*>(words.data())[row % kBytes] |=
        static_cast<uint8_t>(1U << row / kBytes);
  }

  template <class Operation>
  RowSet with(const RowSet& other, const Operation& operation) const {
    RowSet result;
    for (size_t i = 0; i < words.size(); ++i) result.words[i] = operation(words[i], other.words[i]);
    return result;
  }
  RowSet operator|(const RowSet& b) const {
    return with(b, [](uint64_t x, uint64_t y) { return x | y; });
  }
  RowSet operator&(const RowSet& b) const {
    return with(b, [](uint64_t x, uint64_t y) { return x & y; });
  }
  RowSet operator^(const RowSet& b) const {
    return with(b, [](uint64_t x, uint64_t y) { return x ^ y; });
  }
  RowSet operator~() const {
    return with(*this, [](uint64_t x, uint64_t) { return ~x; });
  }
};

// Given, for each of 8 bits, the rows whose number has it, leaves each row's number as a byte. That
// is the transpose of an 8 × 8 matrix of bits, in every byte at once.
inline const uint8_t* to_bytes(RowSet* planes) {
  const auto exchange = [planes](size_t distance, uint64_t mask) {
    for (size_t low = 0; low < 8; ++low) {
      if ((low & distance) != 0) continue;
      const RowSet a = planes[low];
      const RowSet b = planes[low + distance];
      planes[low] =
          a.with(b, [=](uint64_t x, uint64_t y) { return (x & mask) | (y & mask) << distance; });
      planes[low + distance] =
          a.with(b, [=](uint64_t x, uint64_t y) { return (x >> distance & mask) | (y & ~mask); });
    }
  };
  exchange(1, 0x5555555555555555);
  exchange(2, 0x3333333333333333);
  exchange(4, 0x0F0F0F0F0F0F0F0F);
  return reinterpret_cast<const uint8_t*>(planes);
}

}  // namespace gradwood
