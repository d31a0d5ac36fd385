// The cuts of a node with few rows, without sorting them: the left side of the cut after one row is
// the sum of the rows at or below its place. That is quadratic, but has no branches and vectorises.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "grow/bag.h"
#include "grow/best_cut.h"

namespace gradwood {

class FewRows {
 public:
  static constexpr size_t kMost = 40;

  void start(const Bag& bag, NodeId node, bool has_classes);
  size_t size() const { return count_; }

  // Reads each row's place in a feature. Returns false if all have the same.
  bool read(const Bag& bag, const FeatureLayout& feature, FeatureId id, NodeId node);
  uint32_t place(size_t row) const { return static_cast<uint32_t>(places_[row]); }

  // Writes each row's cut, and then up to a vector of other values.
  void write_cuts(RunningSums lefts) const;

  // The best of those cuts by Gini's criterion. Rows at the place `first` count as the lowest.
  Cut best_for_classes(RunningSums lefts, int64_t first, const Sums& total,
                       const Regulariser& regulariser);

  // The sums of the rows at one place.
  Sums at(uint32_t place) const;

 private:
  using Values = std::array<int64_t, kMost>;

  size_t count_ = 0;
  int shift_ = 0;
  alignas(kCacheLine) Values places_{};
  alignas(kCacheLine) Values grads_{};
  alignas(kCacheLine) Values hessians_{};   // with the counts
  std::array<uint64_t, kMost> by_class_{};  // each row's class, above its position
};

}  // namespace gradwood
