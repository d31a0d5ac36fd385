// Metrics of the distance between a response and its label.
#pragma once

#include <cmath>

#include "core/planes.h"
#include "data/row_mean.h"

namespace gradwood {

// The weighted mean of term(label, response), for one output.
template <class Term>
double mean_of(const Targets& targets, const Planes<double>& responses, const Workers& workers,
               Term term) {
  return row_mean(targets, workers,
                  [=, label = targets.labels, response = responses[0]](size_t row) {
                    return term(label[row], response[row]);
                  });
}

inline double root_mean_squared_error(const Targets& targets, const Planes<double>& responses,
                                      const Workers& workers) {
  return std::sqrt(
      mean_of(targets, responses, workers, [](double y, double p) { return (y - p) * (y - p); }));
}

inline double mean_absolute_error(const Targets& targets, const Planes<double>& responses,
                                  const Workers& workers) {
  return mean_of(targets, responses, workers, [](double y, double p) { return std::abs(y - p); });
}

}  // namespace gradwood
