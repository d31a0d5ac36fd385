// Minus the log likelihood of a distribution for each row. The first margin gives its centre, and
// the second is the log of its spread. families.h has the formulas.
//
// Training rows are fitted too well to say how wide the spreads should be. So where held-out rows
// will set their level, the trees learn only how the spreads differ: the gradients are taken at the
// common factor that suits the training rows best.
#pragma once

#include <algorithm>
#include <cmath>
#include <vector>

#include "data/row_mean.h"
#include "objective/families.h"
#include "objective/objective.h"

namespace gradwood {

class Distribution : public Objective {
 public:
  static constexpr const char* kMetric = "nll";

  using Objective::Objective;

  size_t outputs() const override { return 2; }
  std::string metric() const override { return kMetric; }
  bool ignores_level(size_t output) const override {
    return output == 1 && settings.keeps_spread_level;
  }

  // The mean loss, with every spread multiplied by `factor`.
  virtual double loss(const Targets& targets, const Planes<double>& responses, double factor,
                      const Workers& workers) const = 0;

  // About the factor of the least loss.
  virtual double best_factor(const Targets& targets, const Planes<double>& responses,
                             const Workers& workers) const = 0;
};

template <class Family>
class DistributionOf final : public Distribution {
 public:
  static constexpr const char* kName = Family::kName;

  using Distribution::Distribution;

  Link link() const override { return Family::kLink; }

  void check(const Targets& targets) const override {
    if (targets.columns != Family::kColumns) {
      fail("objective '", kName, "' needs y of ",
           Family::kColumns == 1 ? "one column" : "two columns: the earliest and the latest time");
    }
    check_labels(targets, 0, "objective", kName, Family::kLabelRule, Family::accepts);
    for (size_t row = 0; Family::kColumns == 2 && row < targets.rows(); ++row) {
      const Observed y = observed(targets, row);
      if (y.high >= y.low && y.high > 0) continue;
      fail("objective '", kName, "' needs a latest time above 0 that is not before the earliest, ",
           "but y[", targets.source_row(row), "] is (", y.low, ", ", y.high, "); for a time and ",
           "an event, give the time and np.where(event, time, np.inf)");
    }
  }

  std::vector<double> best_constant(const Targets& targets, const Workers& workers) const override {
    const auto mean_of = [&](const auto& term) {
      return row_mean(targets, workers, [&](size_t row) { return term(observed(targets, row)); });
    };
    if constexpr (Family::kHasUnits) {
      const double centre = mean_of(Family::on_margin);
      const double variance =
          mean_of([=](Observed y) { return power<2>(Family::on_margin(y) - centre); });
      const double least = 1e-24 * centre * centre + 1e-100;
      const double spread = logarithm(std::max(variance, least)) / 2;
      return {centre, Family::kColumns == 1 ? spread : std::max(spread, 0.0)};
    } else {
      const double mean = mean_of([](Observed y) { return y.low; });
      if (mean == 0) fail("objective '", kName, "' needs a label above 0, but all are 0");
      const double excess = mean_of([=](Observed y) { return power<2>(y.low - mean); }) - mean;
      return {logarithm(mean), logarithm(std::max(excess / (mean * mean), 0.01))};
    }
  }

  void differentiate(const Targets& targets, const Planes<double>& margins, const Workers& workers,
                     Gradients& gradients) const override {
    std::vector<double> spreads(targets.rows());
    dispatch([&, logs = margins[1]](auto) {
      for (size_t row = 0; row < spreads.size(); ++row)
        spreads[row] = exponential(std::clamp(logs[row], -kMostLog, kMostLog));
    });
    const double factor =
        settings.keeps_spread_level ? factor_at(targets, margins[0], spreads.data(), workers) : 1;
    // So that a typical hessian is 1 in any units, as under squared error.
    const auto precision = [&](size_t row) { return 1 / spreads[row]; };
    const double unit = Family::kHasUnits ? factor / row_mean(targets, workers, precision) : 1;
    gradients.fill(targets.weights, workers, [&](Planes<GradPair>& pairs, Range rows, size_t) {
      dispatch([&](auto) {
        for (size_t row = rows.begin; row < rows.end; ++row) {
          const Evidence each =
              Family::evidence(observed(targets, row), margins[0][row], factor * spreads[row]);
          pairs[0][row] = {unit * each.centre.grad, floored_hess(unit * each.centre.hess)};
          pairs[1][row] = {kSpreadWeight * each.spread_grad,
                           floored_hess(kSpreadWeight * spread_hess(each))};
        }
      });
    });
  }

  double loss(const Targets& targets, const Planes<double>& responses, double factor,
              const Workers& workers) const override {
    return row_mean(targets, workers, [&](size_t row) {
      return Family::loss(observed(targets, row), responses[0][row], factor * responses[1][row]);
    });
  }

  double best_factor(const Targets& targets, const Planes<double>& responses,
                     const Workers& workers) const override {
    std::vector<double> centres(responses[0], responses[0] + targets.rows());
    for (double& centre : centres)
      centre = Family::kLink == Link::kLog ? logarithm(centre) : centre;
    return factor_at(targets, centres.data(), responses[1], workers);
  }

  void to_gradients(const Targets& /*rows*/, Planes<double>& /*margins*/) const override {
    fail("objective '", kName, "' is for boosted trees");
  }

 private:
  static constexpr double kMostLog = 240;
  // A spread takes many more rows to estimate than a mean. With less weight, each row counts for
  // less against reg_lambda and min_child_weight.
  static constexpr double kSpreadWeight = 0.01;

  // Each step is Fisher's on the variance, which for a normal is exact at once.
  static double factor_at(const Targets& targets, const double* centres, const double* spreads,
                          const Workers& workers) {
    constexpr int kMostSteps = 8;
    std::vector<double> information(targets.rows());
    double factor = 1;
    for (int attempt = 0; attempt < kMostSteps; ++attempt) {
      const double grad = row_mean(targets, workers, [&](size_t row) {
        const Evidence each =
            Family::evidence(observed(targets, row), centres[row], factor * spreads[row]);
        information[row] = each.spread_information;
        return each.spread_grad;
      });
      const double hess = row_mean(targets, workers, [&](size_t row) { return information[row]; });
      const double most = Family::kHasUnits ? 1e4 : 20;
      const double ratio = std::clamp(1 - 2 * grad / floored_hess(hess), 1 / most, most);
      factor *= std::sqrt(ratio);
      if (std::abs(ratio - 1) < 0.02) break;
    }
    return factor;
  }

  static Observed observed(const Targets& targets, size_t row) {
    return {targets.labels[row], targets.labels_of(Family::kColumns - 1)[row]};
  }

  // With the gradient's size in it, no outlier takes a step of over 1.
  static double spread_hess(const Evidence& each) {
    return each.spread_information + std::max(-each.spread_grad, 0.0);
  }
};

}  // namespace gradwood
