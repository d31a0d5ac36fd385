#include "objective/residuals.h"

#include <algorithm>
#include <cmath>

#include "data/row_mean.h"

namespace gradwood {
namespace {

bool is_lower(const Residual& a, const Residual& b) { return a.value < b.value; }

double weight_of(const Residual* first, const Residual* last) {
  double sum = 0;
  for (; first != last; ++first) sum += first->weight;
  return sum;
}

}  // namespace

double mean_distance(const Targets& targets, size_t output, const double* margins,
                     const Workers& workers) {
  const auto distance = [margins, labels = targets.labels_of(output)](size_t row) {
    return std::abs(labels[row] - margins[row]);
  };
  return std::max(row_mean(targets, workers, distance), 1e-300);
}

// Where a whole interval is optimal, it gives the middle.
double weighted_quantile(Span<Residual> residuals, double level) {
  Residual* low = residuals.begin();
  Residual* high = residuals.end();
  const double total = weight_of(low, high);
  const double rounding = 1e-12 * total;
  double wanted = level * total;
  while (high - low > 1) {
    Residual* const middle = low + (high - low) / 2;
    std::nth_element(low, middle, high, is_lower);
    const double lighter = weight_of(low, middle);
    if (lighter >= wanted - rounding) {
      high = middle;
    } else {
      wanted -= lighter;
      low = middle;
    }
  }
  if (high == residuals.end() || low->weight > wanted + rounding) return low->value;
  return low->value / 2 + std::min_element(high, residuals.end(), is_lower)->value / 2;
}

// The pull of the residuals is piecewise linear, and changes sign within δ of their median.
// Newton's method lands on its zero once it is on the right piece.
double huber_centre(Span<Residual> residuals, double delta) {
  constexpr int kMostSteps = 60;
  double centre = weighted_quantile(residuals, 0.5);
  double low = centre - delta;
  double high = centre + delta;
  for (int step = 0; step < kMostSteps; ++step) {
    double pull = 0;
    double size = 0;
    double near = 0;
    for (const auto [value, weight] : residuals) {
      const double force = weight * std::clamp(value - centre, -delta, delta);
      pull += force;
      size += std::abs(force);
      near += std::abs(value - centre) < delta ? weight : 0;
    }
    if (std::abs(pull) <= 1e-12 * size) break;
    (pull > 0 ? low : high) = centre;
    const double next = near > 0 ? centre + pull / near : low;
    if (next == centre && near > 0) break;
    centre = next > low && next < high ? next : low / 2 + high / 2;
  }
  return centre;
}

}  // namespace gradwood
