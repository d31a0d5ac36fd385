// One node's sums for one feature, at the cost of its rows however many bins the feature has.
#pragma once

#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "bagging/bag.h"

namespace gradwood {

class SparseHistogram {
 public:
  explicit SparseHistogram(const BinnedTable& table);

  // Returns the ordinals that have rows, ascending. Each must be taken before the next call. `also`
  // sees the rows as in Bag::visit().
  template <class Visit>
  Span<const uint32_t> add_up(const Bag& bag, FeatureId id, NodeId node, const Sums& total,
                              const Visit& also);

  // The same for a caller that knows the ordinals. The feature must not be listed.
  template <class Visit>
  void add_unnoted(const Bag& bag, FeatureId id, NodeId node, const Visit& also);

  PackedSums take(uint32_t ordinal) { return std::exchange(cells_[ordinal], {}); }

 private:
  static constexpr size_t kFewBins = 32;
  static constexpr size_t kCopies = 4;
  static constexpr uint32_t kTogether = 8;

  void gather_copies(size_t bins);
  size_t put_rest_at(uint32_t ordinal, size_t count, PackedSums total);
  Span<const uint32_t> find_ordinals(size_t bins);
  void sort_ordinals(size_t count, size_t bins);

  const Layout& layout_;
  std::vector<PackedSums> cells_;
  // Among few bins, neighbouring rows often share one. With a sum each, neither has to wait.
  std::array<std::array<PackedSums, kCopies>, kFewBins> copies_{};
  std::vector<uint32_t> ordinals_;
  std::vector<uint64_t> bits_;
};

template <class Visit>
void SparseHistogram::add_unnoted(const Bag& bag, FeatureId id, NodeId node, const Visit& also) {
  const size_t bins = layout_.features[id].bins();
  if (bins > kFewBins || bag.draws(node).size() < 2 * kCopies * bins) {
    return bag.visit(id, node, [also, cells = cells_.data()](const Draw& draw, uint32_t ordinal) {
      cells[ordinal] = cells[ordinal] + draw.sums;
      also(draw, ordinal);
    });
  }
  size_t turn = 0;
  bag.visit(id, node, [&, also](const Draw& draw, uint32_t ordinal) {
    PackedSums& sums = copies_[ordinal][turn++ % kCopies];
    sums = sums + draw.sums;
    also(draw, ordinal);
  });
  gather_copies(bins);
}

template <class Visit>
Span<const uint32_t> SparseHistogram::add_up(const Bag& bag, FeatureId id, NodeId node,
                                             const Sums& total, const Visit& also) {
  const FeatureLayout& feature = layout_.features[id];
  PackedSums* const cells = cells_.data();
  if (feature.storage != Storage::kList && 4 * bag.draws(node).size() >= feature.bins()) {
    add_unnoted(bag, id, node, also);
    return find_ordinals(feature.bins());
  }

  uint32_t* const ordinals = ordinals_.data();
  size_t count = 0;
  bag.visit(id, node, [&](const Draw& draw, uint32_t ordinal) {
    ordinals[count] = ordinal;
    count += cells[ordinal].empty() ? 1U : 0U;
    cells[ordinal] = cells[ordinal] + draw.sums;
    also(draw, ordinal);
  });
  if (feature.storage == Storage::kList) {
    count = put_rest_at(bag.absent_ordinal(id), count,
                        {total.grad, (total.hess << bag.shift()) + total.rows});
  }
  sort_ordinals(count, feature.bins());
  return {ordinals, count};
}

}  // namespace gradwood
