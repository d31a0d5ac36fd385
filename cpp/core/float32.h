// Where the doubles that round to one float32 begin.
#pragma once

#include <cmath>
#include <limits>

namespace gradwood {

// The lowest double that rounds to the same float32 as `value`; beyond their range, `value`.
inline double float32_edge(double value) {
  if (!(std::abs(value) < std::numeric_limits<float>::max() / 2)) return value;
  const auto rounded = static_cast<float>(value);
  const double tie = (double{rounded} + std::nextafter(rounded, -HUGE_VALF)) / 2;
  return static_cast<float>(tie) == rounded ? tie : std::nextafter(tie, HUGE_VAL);
}

}  // namespace gradwood
