// The cuts to try in a node with few rows, eight to a trial. Such a node's time goes on loops whose
// length is hard to guess, so these run over whole vectors of rows, with the last row repeated.
#pragma once

#include <array>
#include <cstdint>

#include "bagging/bag.h"
#include "simd/lanes.h"

namespace gradwood {

class FewCuts {
 public:
  static constexpr size_t kMostRows = 48;
  static constexpr size_t kMostFeatures = 16;  // in one list
  static constexpr size_t kSpareTrials = 3;    // after a list, with no cut that it lacks

  // A feature's ordinal in each row, and then the ordinals 0 to 7. A feature with missing values
  // has a second order, in which they are at −1.
  struct Order {
    std::array<int32_t, kMostRows + kLanes> ordinals;
    FeatureId feature;
    bool varies;
    bool is_short;  // whether no ordinal is above 8
  };

  // The cuts after eight of an order's ordinals, from `first` on.
  struct Trial {
    const Order* order;
    size_t first;
  };

  explicit FewCuts(const Bag& bag);

  void start(NodeId node);

  // The trials last until the next call.
  Span<const Trial> list(Span<const FeatureId> features);

 private:
  void read_binary(FeatureId id, Order& order);
  void read(FeatureId id, Order& order) const;

  const Bag& bag_;
  NodeId node_ = 0;
  Span<const Draw> draws_;
  std::array<RowId, kMostRows> rows_{};

  size_t word_ = SIZE_MAX;  // which of a row's words of binary features was last read
  std::array<uint64_t, kMostRows> words_{};  // that word of each row
  uint64_t varying_ = 0;                     // the bits in which those differ

  std::array<Order, 2 * kMostFeatures> orders_{};
  std::array<Trial, 2 * kMostFeatures * kMostRows / kLanes + kSpareTrials> trials_{};
};

}  // namespace gradwood
