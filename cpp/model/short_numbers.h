// Numbers that take two bytes each in a model file: bfloat16 multiples of the largest among them.
// They keep 8 significant bits in any unit, and stay exact when multiplied by an ensemble's weight.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "core/bits.h"
#include "core/span.h"

namespace gradwood {

constexpr unsigned kMemberWeightBits = 5;

// With so many of its last bits clear, so that multiplying it by as many loses nothing.
inline double with_room(double number, unsigned bits) {
  return bit_cast<double>(bit_cast<uint64_t>(number) >> bits << bits);
}

// The nearest, for a number from −1 to 1.
inline uint16_t to_bfloat16(double ratio) {
  return static_cast<uint16_t>((bit_cast<uint32_t>(static_cast<float>(ratio)) + 0x8000U) >> 16U);
}

inline double from_bfloat16(uint16_t bits) { return bit_cast<float>(uint32_t{bits} << 16U); }

inline double largest_of(Span<const double> numbers) {
  double largest = 0;
  for (const double number : numbers) largest = std::max(largest, std::abs(number));
  return largest;
}

// Whether all are whole numbers of 32 bits, which are as short.
inline bool are_counts(Span<const double> numbers) {
  return std::all_of(numbers.begin(), numbers.end(), [](double number) {
    return number >= 0 && number <= UINT32_MAX &&
           is_identical(number, static_cast<uint32_t>(number));
  });
}

// It never reverses the order of two numbers.
inline void shorten(Span<double> numbers) {
  const double unit = with_room(largest_of(numbers), 8 + kMemberWeightBits);
  if (!std::isnormal(unit)) return;
  for (double& number : numbers) number = unit * from_bfloat16(to_bfloat16(number / unit));
}

}  // namespace gradwood
