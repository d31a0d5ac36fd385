// Gradients are added up as integers, so a sum is the same in any order, and subtracting one from
// another loses nothing.
#pragma once

#include <cstdint>

namespace gradwood {

// Every row has at least one unit of hessian, so a sum of none is an empty set of rows.
struct Sums {
  int64_t grad = 0;
  int64_t hess = 0;
  int64_t rows = 0;  // a copy of `hess` unless the Units are `counted`

  bool empty() const { return hess == 0; }
  Sums operator+(const Sums& b) const { return {grad + b.grad, hess + b.hess, rows + b.rows}; }
  Sums operator-(const Sums& b) const { return {grad - b.grad, hess - b.hess, rows - b.rows}; }
};

// What 1 means in each of the Sums.
struct Units {
  double grad = 1;
  double hess = 1;
  bool counted = false;  // whether `rows` is summed apart from `hess`

  double of_gain(double gain) const { return gain * grad / hess * grad; }
};

}  // namespace gradwood
