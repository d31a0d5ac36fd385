// For losses whose hessian says nothing of the step: a surrogate for it, and the constants that
// best fit some residuals.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "core/bits.h"
#include "core/buffer.h"
#include "core/grouping.h"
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

// The residual that a loss draws the margins to: a quantile, or with a `delta`, Huber's centre.
struct Centre {
  double level = 0.5;
  double delta = 0;
};

// The residuals of some groups of rows, such as a tree's leaves, each of which the processes may
// share. Weights are whole numbers, so their sums and the results do not depend on how.
class ResidualGroups {
 public:
  template <class GroupOf, class ValueOf>
  ResidualGroups(size_t count, const Targets& targets, const Workers& workers,
                 const GroupOf& group_of, const ValueOf& value_of)
      : workers_(workers), unit_(weight_unit(targets, workers)) {
    const auto residual_of = [&](size_t row) {
      const int64_t units =
          targets.weights.empty() ? 1 : round_to_integer(targets.weights[row] / unit_);
      return Residual{value_of(row), static_cast<double>(std::max<int64_t>(units, 1))};
    };
    starts_ = group_rows(targets.rows(), count, group_of, residual_of, workers, residuals_);
    add_up_weights();
  }

  double weight(size_t group) const { return static_cast<double>(totals_[group]) * unit_; }

  // For each group that has any weight.
  std::vector<double> centres(Centre centre);

 private:
  static double weight_unit(const Targets& targets, const Workers& workers);
  void add_up_weights();
  Span<Residual> group(size_t index) {
    return {residuals_.data() + starts_[index], starts_[index + 1] - starts_[index]};
  }
  template <class Visit>
  void for_groups(const Visit& visit);
  std::vector<double> quantiles(double level);
  std::vector<double> shared_quantiles(double level);
  void move_to_huber_centres(std::vector<double>& centres, double delta);

  const Workers& workers_;
  double unit_;
  std::vector<size_t> starts_;
  Buffer<Residual> residuals_;
  std::vector<int64_t> totals_;  // of all the processes
};

// Of value_of(row) over all the rows.
template <class ValueOf>
double centre_of(Centre centre, const Targets& targets, const Workers& workers,
                 const ValueOf& value_of) {
  const auto together = [](size_t) { return size_t{0}; };
  return ResidualGroups(1, targets, workers, together, value_of).centres(centre)[0];
}

}  // namespace gradwood
