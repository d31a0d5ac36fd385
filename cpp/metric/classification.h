// Metrics of class probabilities. Without softmax, each is of the second of two classes.
#pragma once

#include <limits>

#include "metric/scored.h"
#include "simd/elementary.h"

namespace gradwood {

inline double surprise(double probability) {
  constexpr double kLeast = std::numeric_limits<double>::epsilon();
  return -logarithm(probability < kLeast ? kLeast : probability);
}

inline double log_loss(const Scored& scored) {
  if (!scored.is_multiclass())
    return scored.mean(
        [](double y, double p) { return y * surprise(p) + (1 - y) * surprise(1 - p); });
  return row_mean(scored.targets, scored.workers, [&](size_t row) {
    return surprise(scored.responses[static_cast<size_t>(scored.targets.labels[row])][row]);
  });
}

// A tie goes to the earlier class, as it does in prediction.
inline double error_rate(const Scored& scored) {
  if (!scored.is_multiclass())
    return scored.mean([](double y, double p) { return p > 0.5 ? 1 - y : y; });
  const Planes<double>& responses = scored.responses;
  return row_mean(scored.targets, scored.workers, [&](size_t row) {
    size_t best = 0;
    for (size_t output = 1; output < responses.outputs(); ++output) {
      if (responses[output][row] > responses[best][row]) best = output;
    }
    return static_cast<double>(best) == scored.targets.labels[row] ? 0.0 : 1.0;
  });
}

}  // namespace gradwood
