// One node's sums for one feature, at the cost of its rows however many bins the feature has.
#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "grow/bag.h"

namespace gradwood {

class Tally {
 public:
  explicit Tally(const BinnedTable& table);

  // Returns the places that have rows, ascending. Each must be taken before the next call.
  Span<const uint32_t> add_up(const Bag& bag, FeatureId id, NodeId node, const Sums& total);

  PackedSums take(uint32_t place) { return std::exchange(cells_[place], {}); }

 private:
  static constexpr size_t kFewBins = 32;
  static constexpr size_t kCopies = 4;
  static constexpr uint32_t kTogether = 8;

  void add_in_turns(const Bag& bag, FeatureId id, NodeId node);
  Span<const uint32_t> find_places(size_t bins);
  void sort_places(size_t count, size_t bins);

  const Layout& layout_;
  std::vector<PackedSums> cells_;
  std::array<std::array<PackedSums, kCopies>, kFewBins> copies_{};
  std::vector<uint32_t> places_;
  std::vector<uint64_t> bits_;
};

}  // namespace gradwood
