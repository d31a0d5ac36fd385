// The histograms of all features, handed down a tree: only the smaller child's rows are added up,
// and the other child gets the rest. That pays where each node tries a good share of the features.
//
// The larger child takes over its parent's sheet, and the smaller uses the next. If the smaller is
// always grown first, that one is free, and there are no more than the logarithm of the rows.
#pragma once

#include <cstdint>
#include <vector>

#include "bagging/sparse_histogram.h"

namespace gradwood {

class HistogramStack {
 public:
  // A node's occupied ordinals with their sums, feature by feature. A feature may have none if it
  // would have just one.
  struct Sheet {
    NodeId node = 0;
    std::vector<size_t> starts;
    Buffer<uint32_t> ordinals;
    Buffer<PackedSums> sums;

    Span<const uint32_t> ordinals_of(FeatureId id) const {
      return {ordinals.data() + starts[id], starts[id + 1] - starts[id]};
    }
  };

  // Only nodes of more than `few_rows` get a sheet.
  HistogramStack(const BinnedTable& table, const Bag& bag, size_t few_rows);

  // Begins a tree that may test these features. Binary features are left out, as they have a faster
  // way.
  void start(Span<const FeatureId> features);

  // Follows the bag, once that has divided the node.
  void divide(NodeId parent, NodeId left);

  bool is_left_smaller(NodeId left) const {
    return bag_.draws(left).size() < bag_.draws(left + 1).size();
  }

  // Or none, if the node has none.
  const Sheet* sheet_of(NodeId node) const;

 private:
  Sheet& make_sheet(size_t level, NodeId node, size_t entries);
  size_t level_of(NodeId node) const;
  Sums total_of(NodeId node) const;

  const Bag& bag_;
  const Layout& layout_;
  const size_t few_rows_;
  SparseHistogram histogram_;
  std::vector<Sheet> sheets_;
};

}  // namespace gradwood
