// A node's gradients by feature and bin. Each bin holds the running sum of its feature's bins up to
// it, which is the left side of the split after it; the padding repeats the node's total.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "binning/layout.h"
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

inline Sums missing_of(const FeatureLayout& feature, RunningSums bins) {
  return feature.has_missing ? bins.only(feature.value_bins) : Sums{};
}

// What a histogram sums besides gradients and hessians.
struct Extras {
  bool rows = false;
  bool positive = false;  // the gradients above zero

  bool operator!=(const Extras& other) const {
    return rows != other.rows || positive != other.positive;
  }
};

class Histogram {
 public:
  Histogram() = default;
  Histogram(size_t bins, Extras extras)
      : planes_(size_t{2} + extras.rows + extras.positive, kBinAlignment + bins),
        is_counted_(extras.rows) {}

  bool exists() const { return planes_.outputs() > 0; }
  bool is_counted() const { return is_counted_; }

  RunningSums from(size_t bin) {
    return {plane(0) + bin, plane(1) + bin, plane(is_counted_ ? 2 : 1) + bin};
  }
  int64_t* positive() { return plane(planes_.outputs() - 1); }

  // Each kind of sum, over some bins.
  std::vector<Span<int64_t>> sums_in(Range bins) {
    std::vector<Span<int64_t>> all(planes_.outputs());
    for (size_t index = 0; index < all.size(); ++index)
      all[index] = {plane(index) + bins.begin, bins.size()};
    return all;
  }

  void subtract(const Histogram& part, Range bins) {
    for (size_t index = 0; index < planes_.outputs(); ++index) {
      int64_t* __restrict mine = plane(index);
      const int64_t* theirs = part.planes_[index] + kBinAlignment;
      for (size_t bin = bins.begin; bin < bins.end; ++bin) mine[bin] -= theirs[bin];
    }
  }

 private:
  // A vector loop may read the bin before the first.
  int64_t* plane(size_t index) { return planes_[index] + kBinAlignment; }

  Planes<int64_t> planes_;
  bool is_counted_ = false;
};

}  // namespace gradwood
