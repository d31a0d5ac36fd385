// For losses whose hessian says nothing of the step: a stand-in for it, and the constants that best
// fit some residuals.
#pragma once

#include <algorithm>
#include <cmath>

#include "core/span.h"
#include "core/workers.h"
#include "data/targets.h"

namespace gradwood {

struct Residual {
  double value;  // the label less the margin
  double weight;
};

// The mean size of an output's residuals, and never quite 0.
double mean_distance(const Targets& targets, size_t output, const double* margins,
                     const Workers& workers);

// What stands in for the hessian. A far row can be moved a long way before its loss turns, so, as
// in reweighted least squares, its curvature falls with its distance.
inline double nearness(double residual, double typical) {
  return typical / std::max(std::abs(residual), typical);
}

// Both reorder the residuals, of which there must be at least one.
double weighted_quantile(Span<Residual> residuals, double level);
double huber_centre(Span<Residual> residuals, double delta);

}  // namespace gradwood
