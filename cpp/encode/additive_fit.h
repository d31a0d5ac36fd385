// One Newton step of an additive model: an effect for each category of each column.
//
// A category's effect is its rows' residual over their hessian plus λ. Each column has its own λ,
// the noise of a row over the variance of the true effects, so that a rare category stays near 0
// and a column of pure noise has no effect at all (empirical Bayes). The columns take turns to fit
// what the others leave (backfitting).
#pragma once

#include <cstdint>
#include <vector>

#include "core/span.h"
#include "objective/gradients.h"

namespace gradwood {

struct Factor {
  Span<const uint32_t> categories;  // of each row
  std::vector<double> effects;      // of each category
  double lambda = 0;
  double evidence = 0;  // that there are effects at all, in standard errors
};

class AdditiveFit {
 public:
  explicit AdditiveFit(Span<const GradPair> gradients);

  // Refits one column, and perhaps first its λ.
  void update(Factor& factor, bool chooses_lambda);

  // Puts a column's effects back into the residuals, and clears them.
  void forget(Factor& factor);

  void leave_out(size_t row) { rows_[row] = {}; }

 private:
  void choose_lambda(Factor& factor, Span<const GradPair> sums) const;

  std::vector<GradPair> rows_;  // the gradient that the effects leave, and the hessian
};

}  // namespace gradwood
