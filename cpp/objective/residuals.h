// The constants that best fit some residuals, for losses whose hessian says nothing of the step.
#pragma once

#include "core/span.h"

namespace gradwood {

struct Residual {
  double value;  // the label less the margin
  double weight;
};

// Both reorder the residuals, of which there must be at least one.
double weighted_quantile(Span<Residual> residuals, double level);
double huber_centre(Span<Residual> residuals, double delta);

}  // namespace gradwood
