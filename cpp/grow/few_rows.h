// The best cut of a node with few rows, without sorting them: the left side of the cut after one
// row is the sum of the rows at or below its place. That is quadratic, but has no branches, and
// takes eight features at once in the lanes of a vector.
//
// The node's sums are first restated in 32 bits, about its own mean. So cuts whose gains agree to
// six digits may tie.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "grow/place_cut.h"
#include "simd/lanes.h"

namespace gradwood {

class FewRows {
 public:
  static constexpr size_t kMost = 32;

  FewRows(const Bag& bag, bool has_classes) : bag_(bag), has_classes_(has_classes) {}

  // Returns false for a node that cannot be searched this way.
  bool start(const Site& site, const Regulariser& regulariser);

  // Gives a feature a lane, or two if it has gaps here, or maybe none if all the rows have one
  // place. `to_come` is how many more will be added before a search is wanted.
  void add(FeatureId id, size_t to_come);
  bool has_room(FeatureId id) const {
    return used_ + (bag_.layout_of(id).has_gaps ? 2 : 1) <= kLanes;
  }

  // Empties the lanes. A cut that beats `best` replaces it, and its places `occupied`.
  void search(PlaceCut& best, std::vector<uint32_t>& occupied);

 private:
  template <class Value>
  using Lanes = std::array<Value, kLanes>;

  struct Winners {
    Lanes<int32_t> scores;  // the bits of floats
    Lanes<int32_t> rows;    // after which to cut
  };

  double restate_gradients(const Sums& total);
  void add_up_classes();
  Winners find_winners() const;
  PlaceCut cut_after(size_t last_row, size_t lane, std::vector<uint32_t>& occupied) const;

  const Bag& bag_;
  const bool has_classes_;
  NodeId node_ = 0;
  Span<const Draw> draws_;

  // For each row. The rows of a class lie together, and without classes all are of one.
  std::array<int32_t, kMost> amounts_{};  // the gradient, or for classes the weight
  std::array<int32_t, kMost> sizes_{};    // the weight, above some bits of row count
  std::array<int32_t, kMost> totals_{};   // the amount of the class, up to this row
  uint32_t class_ends_ = 0;               // a bit for the last row of each
  int count_bits_ = 0;
  int32_t least_rows_ = 1;
  int32_t size_ = 0;      // of all the rows
  float unsplit_ = 0;     // the node's own score
  double per_score_ = 0;  // the gain that a score of 1 stands for

  size_t used_ = 0;
  bool can_cut_ = false;  // whether any lane has two places
  alignas(kCacheLine) std::array<Lanes<int32_t>, kMost> places_{};  // −1 for gaps that go left
  Lanes<FeatureId> features_{};
};

}  // namespace gradwood
