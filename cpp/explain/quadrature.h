// Gauss–Legendre quadrature on [0, 1]: n points integrate any polynomial of degree below 2n.
#pragma once

#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

namespace gradwood {

struct Quadrature {
  std::vector<double> points;
  std::vector<double> weights;

  // The points are the roots of Legendre's polynomial. Newton's method falls to the largest root
  // from above, and dividing out those found makes the next one the largest.
  explicit Quadrature(size_t count) {
    constexpr int kMostSteps = 100;
    const auto n = static_cast<double>(count);
    std::vector<double> roots;
    for (double x = 1 - 1 / (2 * n * n); roots.size() < count; x -= 1 / (2 * n * n)) {
      double slope = 1;
      double change = 1;
      for (int step = 0; step < kMostSteps && std::abs(change) > 3e-16; ++step) {
        double value = x;
        double before = 1;
        for (size_t degree = 1; degree < count; ++degree) {
          const auto k = static_cast<double>(degree);
          before = std::exchange(value, ((2 * k + 1) * x * value - k * before) / (k + 1));
        }
        slope = n * (before - x * value) / (1 - x * x);
        double found = 0;
        for (const double root : roots) found += 1 / (x - root);
        change = value / (slope - value * found);
        x -= change;
      }
      roots.push_back(x);
      points.push_back((1 + x) / 2);
      weights.push_back(1 / ((1 - x * x) * slope * slope));
    }
  }
};

}  // namespace gradwood
