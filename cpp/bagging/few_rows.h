// The best cut of a node with few rows, without sorting them: one side of the cut after an ordinal
// is the sum of the rows above that ordinal. That is quadratic, but tries eight cuts at once in the
// lanes of a vector.
//
// The node's sums are first restated in 32 bits, about its own mean. So cuts whose gains agree to
// six digits may tie.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "bagging/few_cuts.h"
#include "bagging/ordinal_cut.h"
#include "simd/lanes.h"

namespace gradwood {

class FewRows {
 public:
  static constexpr size_t kMost = FewCuts::kMostRows;

  FewRows(const Bag& bag, bool has_classes) : bag_(bag), has_classes_(has_classes), cuts_(bag) {}

  // Returns false for a node that cannot be searched this way.
  bool start(const OpenLeaf& leaf, const Regulariser& regulariser);

  // A cut that beats `best` replaces it, and its ordinals `occupied`.
  void search(Span<const FeatureId> features, OrdinalCut& best, std::vector<uint32_t>& occupied);

 private:
  using Order = FewCuts::Order;
  using Trial = FewCuts::Trial;
  template <class Value>
  using Lanes = std::array<Value, kLanes>;

  struct Winner {
    float score;
    const Order* order;
    int32_t last;
  };

  template <bool kHasClasses>
  bool encode(const OpenLeaf& leaf, const Regulariser& regulariser);
  template <bool kHasClasses, size_t kTrials, class Use>
  void score_cuts(const Trial* trials, const Use& use) const;
  template <bool kHasClasses>
  Winner find_winner(Span<const Trial> trials) const;
  OrdinalCut cut_after(int32_t last, const Order& order, std::vector<uint32_t>& occupied) const;

  const Bag& bag_;
  const bool has_classes_;
  FewCuts cuts_;
  Span<const Draw> draws_;

  // For each row. The rows of a class lie together, and without classes all are of one.
  std::array<int32_t, kMost> sizes_{};    // the weight, above some bits of row count
  std::array<int32_t, kMost> amounts_{};  // the gradient; for classes the weight stands in for it
  std::array<int32_t, kMost> totals_{};   // at a class's last row, its amount
  uint64_t class_ends_ = 0;               // a bit for each such row
  int count_bits_ = 0;
  int32_t least_rows_ = 1;
  int32_t size_ = 0;      // of all the rows
  float unsplit_ = 0;     // the node's own score
  double per_score_ = 0;  // the gain that a score of 1 stands for
};

}  // namespace gradwood
