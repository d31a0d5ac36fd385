// A node's gradients by feature and bin. Each bin holds the running sum of its feature's bins up to
// it, which is the left side of the split after it; the padding repeats the node's total.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/planes.h"
#include "grow/sums.h"

namespace gradwood {

// Running sums from some bin on. Where rows are not counted, `rows` is `hess`.
struct RunningSums {
  int64_t* grad;
  int64_t* hess;
  int64_t* rows;

  bool is_counted() const { return rows != hess; }
  Sums operator[](size_t bin) const { return {grad[bin], hess[bin], rows[bin]}; }
  Sums only(size_t bin) const { return bin == 0 ? (*this)[0] : (*this)[bin] - (*this)[bin - 1]; }

  void set(size_t bin, const Sums& sums) const {
    rows[bin] = sums.rows;
    hess[bin] = sums.hess;
    grad[bin] = sums.grad;
  }
};

class Histogram {
 public:
  Histogram() = default;
  Histogram(size_t bins, bool counted) : planes_(counted ? 3 : 2, bins) {}

  bool exists() const { return planes_.outputs() > 0; }
  bool is_counted() const { return planes_.outputs() == 3; }
  size_t bins() const { return planes_.rows(); }

  RunningSums from(size_t bin) {
    return {planes_[0] + bin, planes_[1] + bin, planes_[planes_.outputs() - 1] + bin};
  }

  void subtract(const Histogram& part, Range bins) {
    for (size_t plane = 0; plane < planes_.outputs(); ++plane) {
      int64_t* __restrict mine = planes_[plane];
      const int64_t* theirs = part.planes_[plane];
      for (size_t bin = bins.begin; bin < bins.end; ++bin) mine[bin] -= theirs[bin];
    }
  }

 private:
  Planes<int64_t> planes_;
};

}  // namespace gradwood
