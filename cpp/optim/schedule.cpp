#include "optim/schedule.h"

#include <algorithm>
#include <array>

#include "optim/rule.h"
#include "simd/elementary.h"

namespace gradwood {
namespace {

// ½(1 + cos πx) from 0 to 1, as sin²(½π(1 − x)), which ends at exactly 0.
double half_cosine(double x) {
  constexpr auto kSine = [] {
    std::array<double, 12> terms{1};
    for (size_t i = 1; i < terms.size(); ++i)
      terms[i] = -terms[i - 1] / static_cast<double>(2 * i * (2 * i + 1));
    return terms;
  }();
  const double angle = 0x1.921fb54442d18p0 * (1 - x);
  return power<2>(angle * polynomial<0, kSine.size()>(kSine, angle * angle));
}

double ratio(uint64_t a, uint64_t b) { return static_cast<double>(a) / static_cast<double>(b); }

}  // namespace

double Schedule::at(uint64_t step) const {
  if (step < warmup) return rate * ratio(step + 1, warmup);
  const uint64_t time = step - warmup;
  switch (decay) {
    case Decay::kStep:
      return rate * whole_power(amount, time / period);
    case Decay::kInverseTime:
      return rate / (1 + amount * static_cast<double>(time));
    case Decay::kCosine:
      return amount + (rate - amount) * half_cosine(ratio(std::min(time, period), period));
    default:
      return rate;
  }
}

}  // namespace gradwood
