// Finds the splits of a deep tree, most of whose nodes have far fewer rows than a histogram has
// bins. It visits only the ordinals that a node's rows occupy.
//
// Each node draws its features one by one, and goes on past its share until one gives a split.
#pragma once

#include <optional>
#include <vector>

#include "bagging/bag.h"
#include "bagging/few_rows.h"
#include "bagging/many_rows.h"
#include "grow/split_finder.h"

namespace gradwood {

class BagFinder final : public NodeFinder {
 public:
  // With more than two `classes`, the bag's labels are split on, and not its gradients. Otherwise
  // it may hand down histograms, if it is asked for splits depth first.
  BagFinder(const BinnedTable& table, Bag& bag, size_t classes, bool hands_down,
            const Workers& workers);

  // Begins a tree. `features` is 1 for each that it may test.
  void start(const Regulariser& regulariser, Span<const uint8_t> features, double share);

  size_t expected_nodes() const override { return 2 * bag_.draws(0).size(); }
  void divide(const Tree& tree, Span<const NodeId> parents) override;
  bool wants_left_first(NodeId left) const override;
  void find_one(const OpenLeaf& leaf, Split& split) override;

 private:
  void draw_feature(RandomKey key, size_t position);
  double gain_of_two_rows(const OpenLeaf& leaf) const;
  bool cut_two_rows(NodeId node, FeatureId id, OrdinalCut& cut);
  OrdinalCut search_two_rows(const OpenLeaf& leaf);
  OrdinalCut search(const OpenLeaf& leaf);

  const BinnedTable& table_;
  Bag& bag_;
  const Workers& workers_;
  const bool has_classes_;
  FewRows few_;
  ManyRows many_;
  std::optional<HistogramStack> histograms_;
  std::optional<Regulariser> regulariser_;
  std::vector<FeatureId> features_;  // in the order of the last node's draws
  size_t wanted_ = 0;
  size_t unpolled_rows_ = 0;
  std::vector<uint32_t> occupied_;  // the ordinals of the best cut's feature
};

}  // namespace gradwood
