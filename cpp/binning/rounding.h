// Values that differ only by rounding, such as the sines of 30° and of 150°. A cut between them
// would overfit, and the same row computed another way, or held as float32, would cross it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "core/index.h"

namespace gradwood {

// Whether a run of ascending values is far narrower than its distance from the values beside it.
template <class ValueAt>
bool stands_alone(Range run, size_t count, const ValueAt& value_at) {
  const double low = value_at(run.begin);
  const double high = value_at(run.end - 1);
  const double below = run.begin > 0 ? low - value_at(run.begin - 1) : HUGE_VAL;
  const double above = run.end < count ? value_at(run.end) - high : HUGE_VAL;
  return low < high && run.size() < count && high - low <= 1e-9 * std::min(below, above);
}

// Calls visit(run) for each run of the ascending values that are one number but for their last
// digits. Whole numbers are always exact.
template <class ValueAt, class Visit>
void for_roundings(size_t count, const ValueAt& value_at, const Visit& visit) {
  for (size_t first = 0, end = 0; first < count; first = end) {
    const double low = value_at(first);
    const double limit = low + 1e-12 * std::abs(low);
    do {
      ++end;
    } while (end < count && value_at(end) <= limit);
    if (end - first == 1) continue;
    const double high = value_at(end - 1);
    const bool is_whole = low == std::floor(low) && high == std::floor(high);
    if (!is_whole && stands_alone({first, end}, count, value_at)) visit(Range{first, end});
  }
}

// The run that should have been 0, or an empty one. Its error is set by the values around it.
template <class ValueAt>
Range roundings_of_zero(size_t count, const ValueAt& value_at) {
  if (count < 6 || value_at(1) >= 0 || value_at(count - 2) <= 0) return {0, 0};
  const double reach = 1e-12 * std::min(-value_at(1), value_at(count - 2));
  Range run{0, 0};
  while (value_at(run.begin) < -reach) run.end = ++run.begin;
  while (run.end < count && value_at(run.end) <= reach) ++run.end;
  return run.size() > 1 && stands_alone(run, count, value_at) ? run : Range{0, 0};
}

}  // namespace gradwood
