// One Newton step of an additive model: an effect for each category of each column.
//
// A category's effect is its rows' residual over their hessian plus λ. Each column has its own λ,
// the noise of a row over the variance of the true effects, so that a rare category stays near 0
// and a column of pure noise has no effect at all (empirical Bayes). The columns take turns to fit
// what the others leave (backfitting).
#pragma once

#include <algorithm>
#include <cmath>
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
  explicit AdditiveFit(Span<const GradPair> gradients)
      : rows_(gradients.begin(), gradients.end()) {}

  // Refits one column, and perhaps first its λ.
  void update(Factor& factor, bool chooses_lambda) {
    std::vector<GradPair> sums(factor.effects.size());
    for (size_t row = 0; row < rows_.size(); ++row) {
      GradPair& own = sums[factor.categories[row]];
      own = {own.grad + rows_[row].grad, own.hess + rows_[row].hess};
    }
    for (size_t category = 0; category < sums.size(); ++category)
      sums[category].grad -= sums[category].hess * factor.effects[category];
    if (chooses_lambda) choose_lambda(factor, sums);

    std::vector<double> changes(sums.size());
    for (size_t category = 0; category < sums.size(); ++category) {
      const double effect = sums[category].hess > 0
                                ? -sums[category].grad / (sums[category].hess + factor.lambda)
                                : 0;
      changes[category] = effect - factor.effects[category];
      factor.effects[category] = effect;
    }
    for (size_t row = 0; row < rows_.size(); ++row)
      rows_[row].grad += rows_[row].hess * changes[factor.categories[row]];
  }

  // Puts a column's effects back into the residuals, and clears them.
  void forget(Factor& factor) {
    for (size_t row = 0; row < rows_.size(); ++row)
      rows_[row].grad -= rows_[row].hess * factor.effects[factor.categories[row]];
    std::fill(factor.effects.begin(), factor.effects.end(), 0);
  }

  void leave_out(size_t row) { rows_[row] = {}; }

 private:
  // Products of two different rows of a category have only the effect in common, so they estimate
  // its variance without the noise.
  void choose_lambda(Factor& factor, Span<const GradPair> sums) const {
    std::vector<GradPair> squares(sums.size());
    for (size_t row = 0; row < rows_.size(); ++row) {
      const auto [left, hess] = rows_[row];
      const double grad = left - hess * factor.effects[factor.categories[row]];
      GradPair& own = squares[factor.categories[row]];
      own = {own.grad + grad * grad, own.hess + hess * hess};
    }
    GradPair shared;
    GradPair all;
    double total_hess = 0;
    double pairs = 0;
    for (size_t category = 0; category < sums.size(); ++category) {
      const auto [grad, hess] = sums[category];
      if (hess == 0) continue;
      shared.grad += (grad * grad - squares[category].grad) / hess;
      shared.hess += (hess * hess - squares[category].hess) / hess;
      all = {all.grad + squares[category].grad, all.hess + squares[category].hess};
      total_hess += hess;
      pairs += 1 - squares[category].hess / hess / hess;
    }
    const double noise = all.grad / total_hess;
    factor.evidence = noise > 0 && pairs > 1e-6 ? shared.grad / noise / std::sqrt(2 * pairs) : 0;
    factor.lambda = HUGE_VAL;
    if (!(shared.grad > 1e-9 * noise && shared.hess > 1e-6 * total_hess)) return;
    const double variance = shared.grad / shared.hess;
    factor.lambda =
        std::max(all.grad - variance * all.hess, all.grad / 1000) / total_hess / variance;
  }

  std::vector<GradPair> rows_;  // the gradient that the effects leave, and the hessian
};

}  // namespace gradwood
