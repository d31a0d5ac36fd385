// The best cut of a node with few rows, without sorting them: one side of the cut after a place is
// the sum of the rows above that place. That is quadratic, but tries eight cuts at once in the
// lanes of a vector. Such a node's time goes on loops whose length is hard to guess, so most run
// over whole vectors of rows.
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
  static constexpr size_t kMost = 48;
  static constexpr size_t kMostFeatures = 16;

  FewRows(const Bag& bag, bool has_classes);

  // Returns false for a node that cannot be searched this way.
  bool start(const Site& site, const Regulariser& regulariser);

  // A cut that beats `best` replaces it, and its places `occupied`.
  void search(Span<const FeatureId> features, PlaceCut& best, std::vector<uint32_t>& occupied);

 private:
  static constexpr size_t kMostTogether = 4;  // trials, which share the loop over the rows

  template <class Value>
  using Lanes = std::array<Value, kLanes>;

  // A feature's place in each row, and then the places 0 to 7. A feature with gaps has a second
  // order, in which they are at −1.
  struct Order {
    std::array<int32_t, kMost + kLanes> places;
    FeatureId feature;
    bool varies;
    bool is_short;  // whether no place is above 8
  };

  // The cuts after eight of an order's places.
  struct Trial {
    const Order* order;
    size_t first;
  };

  struct Winner {
    float score;
    const Order* order;
    int32_t last;
  };

  template <bool kHasClasses>
  bool restate(const Site& site, const Regulariser& regulariser);
  void read_flag(FeatureId id, Order& order);
  void read(FeatureId id, Order& order) const;
  size_t list_trials(Span<const FeatureId> features);
  template <bool kHasClasses>
  Winner find_winner(size_t trials) const;
  PlaceCut cut_after(int32_t last, const Order& order, std::vector<uint32_t>& occupied) const;

  const Bag& bag_;
  const bool has_classes_;
  NodeId node_ = 0;
  Span<const Draw> draws_;

  // For each row. The rows of a class lie together, and without classes all are of one.
  std::array<RowId, kMost> rows_{};       // the first is repeated after the last
  std::array<int32_t, kMost> sizes_{};    // the weight, above some bits of row count
  std::array<int32_t, kMost> amounts_{};  // the gradient; for classes the weight stands in for it
  std::array<int32_t, kMost> totals_{};   // at a class's last row, its amount
  uint64_t class_ends_ = 0;               // a bit for each such row
  int count_bits_ = 0;
  int32_t least_rows_ = 1;
  int32_t size_ = 0;      // of all the rows
  float unsplit_ = 0;     // the node's own score
  double per_score_ = 0;  // the gain that a score of 1 stands for

  size_t word_ = SIZE_MAX;  // of flags, which was last read
  std::array<uint64_t, kMost> words_{};
  uint64_t varying_ = 0;  // the bits in which those differ

  std::array<Order, 2 * kMostFeatures> orders_{};
  std::array<Trial, 2 * kMostFeatures * kMost / kLanes + kMostTogether> trials_{};
};

}  // namespace gradwood
