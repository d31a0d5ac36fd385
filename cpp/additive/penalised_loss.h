// An additive model's loss on some rows, plus a ridge penalty, as a function of its coefficients.
// Those come output by output: an intercept, and then one for each function of each basis.
#pragma once

#include <vector>

#include "additive/basis.h"
#include "additive/lbfgs.h"
#include "objective/objective.h"

namespace gradwood {

class PenalisedLoss {
 public:
  // It begins at coefficients of 0. All but `base` must outlive it, and the workers have no peers.
  PenalisedLoss(Span<const Basis> bases, const Targets& targets, const Objective& objective,
                Span<const double> base, double penalty, const Workers& workers);

  // Moves to those coefficients. The rest is of the place where it is.
  Point gradient_at(const Point& coefficients);

  Point curvatures() const;

  // The squared gradients for each unit of hessian: the noise's variance, or about 1 for classes.
  double dispersion() const;

  // For each bin of each basis in turn.
  Span<const double> terms(size_t output) const { return {terms_[output], terms_.rows()}; }
  std::vector<double> sums_by_bin(size_t output, double GradPair::* field) const;

 private:
  void set_terms(size_t output, const double* coefficients);

  Span<const Basis> bases_;
  const Targets& targets_;
  const Objective& objective_;
  const Workers& workers_;
  double penalty_;
  size_t width_ = 1;              // one output's coefficients
  std::vector<uint32_t> places_;  // of each row's bins among all, row by row
  Planes<double> start_;
  Planes<double> margins_;
  Planes<double> terms_;
  Gradients gradients_;
};

}  // namespace gradwood
