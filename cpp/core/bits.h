// Doubles seen as integers. Integer maxima and sums are exact in any order, so compilers may
// vectorise them and threads may share them without changing a result.
#pragma once

#include <cstdint>
#include <cstring>

namespace gradwood {

template <class To, class From>
To bit_cast(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
  std::memcpy(&to, &from, sizeof to);
  return to;
}

// Unlike ==, it tells 0 from −0.
inline bool is_identical(double a, double b) {
  return bit_cast<uint64_t>(a) == bit_cast<uint64_t>(b);
}

constexpr int kMantissaBits = 52;
constexpr int kExponentBias = 1023;

// An integer that sorts as `value` does. NaNs sort outside the infinities.
inline int64_t ordered_key(double value) {
  const auto bits = bit_cast<int64_t>(value);
  const int64_t sign = bits >> 63U;
  return ((bits & INT64_MAX) ^ sign) - sign;
}

inline double from_ordered_key(int64_t key) {
  return bit_cast<double>(key < 0 ? -key | INT64_MIN : key);
}

// Adding this to a double below 2^51 leaves the nearest integer in the low bits of the sum.
constexpr double kRoundingShift = 0x1.8p52;

// Rounds to nearest, for |value| < 2^51, with operations that every instruction set vectorises.
inline int64_t round_to_integer(double value) {
  return static_cast<int64_t>(bit_cast<uint64_t>(value + kRoundingShift) -
                              bit_cast<uint64_t>(kRoundingShift));
}

// The inverse of round_to_integer, for |value| < 2^51.
inline double small_to_double(int64_t value) {
  return bit_cast<double>(value + bit_cast<int64_t>(kRoundingShift)) - kRoundingShift;
}

// The number of bits needed to write `value`.
constexpr int bit_width(uint64_t value) {
#ifdef __GNUC__
  return value == 0 ? 0 : 64 - __builtin_clzll(value);
#else
  int bits = 0;
  for (; value != 0; value >>= 1U) ++bits;
  return bits;
#endif
}

// The position of the lowest bit that is set; there must be one.
inline uint32_t lowest_bit(uint64_t value) {
#ifdef __GNUC__
  return static_cast<uint32_t>(__builtin_ctzll(value));
#else
  return static_cast<uint32_t>(bit_width(value & (~value + 1)) - 1);
#endif
}

}  // namespace gradwood
