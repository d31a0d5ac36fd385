// Metrics of the distance between a response and its label. With several outputs, the mean over
// them.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "metric/scored.h"
#include "objective/pointwise.h"
#include "simd/elementary.h"

namespace gradwood {

template <class Error>
double root_mean_square(const Scored& scored, Error error) {
  return scored.over_outputs([&](size_t output) {
    return std::sqrt(
        scored.mean_of(output, [=](double y, double p) { return power<2>(error(y, p)); }));
  });
}

inline double root_mean_squared_error(const Scored& scored) {
  return root_mean_square(scored, [](double y, double p) { return y - p; });
}

// A response below 0 counts as 0.
inline double root_mean_squared_log_error(const Scored& scored) {
  for (size_t column = 0; column < scored.targets.columns; ++column) {
    check_labels(scored.targets, column, "eval_metric", scored.name, "above -1",
                 [](double label) { return label > -1; });
  }
  return root_mean_square(
      scored, [](double y, double p) { return logarithm((1 + std::max(p, 0.0)) / (1 + y)); });
}

inline double mean_absolute_error(const Scored& scored) {
  return scored.mean([](double y, double p) { return std::abs(y - p); });
}

inline double median_absolute_error(const Scored& scored) {
  return scored.over_outputs([&](size_t output) {
    const double* labels = scored.targets.labels_of(output);
    return centre_of({}, scored.targets, scored.workers, [&](size_t row) {
      return std::abs(labels[row] - scored.responses[output][row]);
    });
  });
}

inline double mean_absolute_percentage_error(const Scored& scored) {
  return scored.mean([](double y, double p) {
    return std::abs(y - p) / (y == 0 ? std::numeric_limits<double>::epsilon() : std::abs(y));
  });
}

template <class Loss>
double mean_loss(const Scored& scored) {
  return scored.over_outputs([&](size_t output) {
    check_labels(scored.targets, output, "eval_metric", scored.name, Loss::kLabelRule,
                 [](double label) { return Loss::accepts(label); });
    const Loss loss = make_loss<Loss>(scored.objective.settings, output);
    return scored.mean_of(output, [=](double y, double p) { return loss.score(y, p); });
  });
}

}  // namespace gradwood
