#include "objective/intercept.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/row_mean.h"

namespace gradwood {
namespace {

constexpr int kMostSteps = 100;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The loss's derivatives with respect to one output's constant.
struct Slope {
  double grad;
  double hess;
  double size;  // the sum of the rows' absolute gradients

  bool is_level() const { return std::isfinite(size) && std::abs(grad) <= 1e-12 * size; }
};

std::vector<Slope> slopes_at(const std::vector<double>& base, const Objective& objective,
                             const Targets& targets, const Workers& workers) {
  Gradients gradients(base.size(), targets.rows());
  objective.differentiate(targets, starting_margins(base, targets.rows(), targets.offsets), workers,
                          gradients);
  std::vector<Slope> slopes;
  for (size_t output = 0; output < base.size(); ++output) {
    const GradPair* pairs = gradients[output].pairs.data();
    const auto sum = [&](const auto& term) { return row_sum(targets.rows(), {}, workers, term); };
    slopes.push_back({sum([=](size_t row) { return pairs[row].grad; }),
                      sum([=](size_t row) { return pairs[row].hess; }),
                      sum([=](size_t row) { return std::abs(pairs[row].grad); })});
  }
  return slopes;
}

// Newton's method, for a loss that may overflow or whose hessian may be a mere placeholder. When
// Newton is slow, steps double until the slope changes sign, and then the bracket is halved.
template <class SlopeAt>
double find_level(const double start, const SlopeAt& slope_at) {
  double low = -kInfinity;
  double high = kInfinity;
  double point = start;
  double last_step = 0;
  double last_grad = kInfinity;
  for (int attempt = 0; attempt < kMostSteps; ++attempt) {
    const Slope slope = slope_at(point);
    const bool overflowed = !std::isfinite(slope.grad);
    if (slope.is_level() || (overflowed && attempt == 0)) return point;
    ((overflowed ? last_step > 0 : slope.grad > 0) ? high : low) = point;

    double next = point - slope.grad / (slope.hess > 0 ? slope.hess : slope.size);
    if (next == point) return point;
    const bool is_fast =
        std::abs(slope.grad) < std::abs(last_grad) / 4 && next > low && next < high;
    if (!is_fast) next = std::isfinite(high - low) ? low / 2 + high / 2 : point + 2 * last_step;
    if (next <= low || next >= high) break;
    last_step = next - point;
    last_grad = slope.grad;
    point = next;
  }
  // A slope that never changes sign has no minimum to start from.
  return std::isfinite(high - low) ? point : start;
}

std::vector<double> fit_residuals(const Objective& objective, const Targets& targets,
                                  const Workers& workers) {
  std::vector<double> base(objective.outputs());
  const Planes<double> offsets = starting_margins(base, targets.rows(), targets.offsets);
  for (size_t output = 0; output < base.size(); ++output) {
    base[output] = centre_of(objective.centre(output), targets, workers, [&](size_t row) {
      return targets.labels_of(output)[row] - offsets[output][row];
    });
  }
  return base;
}

}  // namespace

Planes<double> starting_margins(Span<const double> base, size_t rows, Span<const double> offsets) {
  const size_t outputs = base.size();
  if (!offsets.empty() && offsets.size() != rows * outputs) {
    fail("offset needs ", outputs, " values for each row, one for each output, but has ",
         offsets.size() / rows);
  }
  Planes<double> margins(outputs, rows);
  for (size_t output = 0; output < outputs; ++output) {
    std::fill_n(margins[output], rows, base[output]);
    for (size_t row = 0; row < offsets.size() / outputs; ++row) {
      margins[output][row] += offsets[row * outputs + output];
    }
  }
  return margins;
}

std::vector<double> fit_intercept(const Objective& objective, const Targets& targets,
                                  const Workers& workers) {
  if (objective.is_relative()) return {0};
  if (objective.fits_residuals()) return fit_residuals(objective, targets, workers);
  std::vector<double> base = objective.best_constant(targets, workers);
  if (!base.empty() && targets.offsets.empty()) return base;
  base.resize(objective.outputs());
  if (objective.link() != Link::kSoftmax) {
    for (size_t output = 0; output < base.size(); ++output) {
      if (objective.ignores_level(output)) continue;
      base[output] = find_level(base[output], [&](double point) {
        base[output] = point;
        return slopes_at(base, objective, targets, workers)[output];
      });
    }
    return base;
  }
  // Classes move one another's optimum, which rules out brackets; short steps are safe instead.
  for (int attempt = 0; attempt < kMostSteps; ++attempt) {
    const std::vector<Slope> slopes = slopes_at(base, objective, targets, workers);
    if (std::all_of(slopes.begin(), slopes.end(), [](Slope slope) { return slope.is_level(); }))
      break;
    for (size_t output = 0; output < base.size(); ++output) {
      const double step = slopes[output].grad / slopes[output].hess;
      if (std::isfinite(step)) base[output] -= std::clamp(step, -1.0, 1.0);
    }
  }
  return base;
}

}  // namespace gradwood
