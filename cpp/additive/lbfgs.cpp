#include "additive/lbfgs.h"

#include <cmath>
#include <deque>
#include <numeric>
#include <utility>

namespace gradwood {
namespace {

constexpr size_t kMemory = 12;
constexpr size_t kLastFew = 3;

struct Step {
  Point move;
  Point change;  // of the gradient
  double curvature;
};

double dot(const Point& a, const Point& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

void add(Point& to, double factor, const Point& other) {
  for (size_t i = 0; i < to.size(); ++i) to[i] += factor * other[i];
}

// The Newton step, under a hessian that agrees with the remembered steps.
Point newton_step(const Point& gradient, const std::deque<Step>& steps, const Point& curvatures) {
  Point move(gradient.size());
  add(move, -1, gradient);
  std::vector<double> shares(steps.size());
  for (size_t i = steps.size(); i-- > 0;) {
    shares[i] = dot(steps[i].move, move) / steps[i].curvature;
    add(move, -shares[i], steps[i].change);
  }
  double scale = 1;
  if (!steps.empty()) {
    const Point& change = steps.back().change;
    double expected = 0;
    for (size_t i = 0; i < change.size(); ++i) expected += change[i] / curvatures[i] * change[i];
    scale = steps.back().curvature / expected;
  }
  for (size_t i = 0; i < move.size(); ++i) move[i] *= scale / curvatures[i];
  for (size_t i = 0; i < steps.size(); ++i)
    add(move, shares[i] - dot(steps[i].change, move) / steps[i].curvature, steps[i].move);
  return move;
}

}  // namespace

Point minimise(const std::function<Point(const Point&)>& gradient_at, const Point& curvatures,
               size_t most_gradients, const std::function<double()>& negligible) {
  Point point(curvatures.size());
  Point gradient = gradient_at(point);
  std::deque<Step> steps;
  std::deque<double> gains(kLastFew, HUGE_VAL);
  Point move = newton_step(gradient, steps, curvatures);
  for (size_t count = 1; count < most_gradients; ++count) {
    const double before = dot(gradient, move);
    if (!(before < 0)) break;
    Point tried = point;
    add(tried, 1, move);
    Point there = gradient_at(tried);
    const double after = dot(there, move);
    // Along a parabola, the loss has fallen if the slope has not turned round in full.
    if (!(after < -0.7 * before)) {
      const double shorter = after < -9 * before ? before / (before - after) : 0.1;
      for (double& each : move) each *= shorter;
      continue;
    }
    if (after > before) {
      Step& step = steps.emplace_back(Step{move, there, after - before});
      add(step.change, -1, gradient);
      if (steps.size() > kMemory) steps.pop_front();
    }
    point = std::move(tried);
    gradient = std::move(there);
    gains.pop_front();
    gains.push_back(-(before + after) / 2);
    if (std::accumulate(gains.begin(), gains.end(), 0.0) < negligible()) break;
    move = newton_step(gradient, steps, curvatures);
  }
  return point;
}

}  // namespace gradwood
