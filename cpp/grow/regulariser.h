// The regularised objective of Chen and Guestrin (2016), restated in the units of the Sums so that
// no size of label can overflow it. Every finder, the pruner and the leaves use these formulas.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "grow/sums.h"
#include "grow/tree_params.h"

namespace gradwood {

// Where a node's leaves must lie, for the monotone splits above it to hold.
struct Bounds {
  static constexpr double kHuge = 1e100;  // beyond any sum, yet safe to square

  double low = -kHuge;
  double high = kHuge;
};

class Regulariser {
 public:
  Regulariser(const TreeParams& params, const Units& units)
      : lambda_(std::min(params.reg_lambda / units.hess, kHuge)),
        alpha_(params.reg_alpha / units.grad),
        high_(params.max_delta_step > 0 ? params.max_delta_step / units.grad * units.hess : kHuge),
        low_(-high_),
        penalty_(params.leaf_penalty / units.grad * units.hess / units.grad),
        is_ridge_(params.reg_alpha == 0 && params.max_delta_step == 0),
        min_hess_(at_least(params.min_child_weight / units.hess)),
        min_rows_(params.min_samples_leaf) {}

  Regulariser within(const Bounds& bounds) const {
    Regulariser bounded = *this;
    bounded.low_ = std::max(low_, bounds.low);
    bounded.high_ = std::min(high_, bounds.high);
    bounded.is_ridge_ = is_ridge_ && bounds.low == -kHuge && bounds.high == kHuge;
    return bounded;
  }

  // The best value for a leaf (eq. 5).
  double weight(double grad, double hess) const {
    const double step = -shrunk(grad) / (hess + lambda_);
    return std::max(low_, std::min(step, high_));
  }

  // Twice the loss that a leaf with that value removes (eq. 6).
  double score(double grad, double hess) const {
    const double w = weight(grad, hess);
    return -w * (2 * (grad + std::copysign(alpha_, w)) + (hess + lambda_) * w);
  }

  // Calls use(scores), where scores(grad, hess, grad, hess) adds two leaves' scores. With λ alone
  // that takes one division. Leaves that go against a `direction` of 1 or −1 score less than any.
  template <class Use>
  auto with_scores(int direction, const Use& use) const {
    if (is_ridge_ && direction == 0) {
      return use([lambda = lambda_](double grad_a, double hess_a, double grad_b, double hess_b) {
        const double a = hess_a + lambda;
        const double b = hess_b + lambda;
        return (grad_a * grad_a * b + grad_b * grad_b * a) / (a * b);
      });
    }
    return use([rule = *this, sign = static_cast<double>(direction)](double grad_a, double hess_a,
                                                                     double grad_b, double hess_b) {
      const double rise = rule.weight(grad_b, hess_b) - rule.weight(grad_a, hess_a);
      const double both = rule.score(grad_a, hess_a) + rule.score(grad_b, hess_b);
      return sign * rise < 0 ? -kHuge * kHuge : both;
    });
  }

  // A split that just pays the penalty survives pruning, but is not made when stopping early.
  bool pays_for_leaf(double gain) const { return gain >= penalty_; }
  bool is_worth_leaf(double gain) const { return gain > penalty_; }

  double lambda() const { return lambda_; }
  int64_t min_hess() const { return min_hess_; }
  int64_t min_rows() const { return min_rows_; }
  bool allows_leaf(int64_t hess, int64_t rows) const {
    return ((hess - min_hess_) | (rows - min_rows_)) >= 0;
  }
  bool allows_split(const Sums& sums) const { return allows_leaf(sums.hess / 2, sums.rows / 2); }

 private:
  static constexpr double kHuge = Bounds::kHuge;

  static int64_t at_least(double units) {
    return static_cast<int64_t>(std::clamp(std::ceil(units * (1 - 1e-15)), 1.0, 0x1p62));
  }

  double shrunk(double grad) const { return grad - std::max(-alpha_, std::min(grad, alpha_)); }

  double lambda_;
  double alpha_;
  double high_;
  double low_;
  double penalty_;
  bool is_ridge_;
  int64_t min_hess_;
  int64_t min_rows_;
};

}  // namespace gradwood
