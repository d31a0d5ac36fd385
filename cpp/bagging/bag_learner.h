// Fits one deep tree after another on one thread, reusing its memory.
#pragma once

#include <utility>

#include "bagging/bag_finder.h"
#include "grow/grow.h"
#include "grow/leaf_values.h"
#include "grow/learner.h"
#include "grow/prune.h"

namespace gradwood {

// All features' histograms of the smaller child must cost less than some features' of both.
inline bool pays_to_hand_down(const TreeParams& params) {
  return params.colsample_bynode * params.colsample_bylevel >= 0.45 &&
         params.max_leaves == kUnlimited;
}

class BagLearner final : public Learner {
 public:
  // The gradients must be those of the labels' squared error. `workers` must be one. Without
  // `follows_left_out`, leaves() holds only for the sampled rows.
  BagLearner(const BinnedTable& table, const IdenticalRows& identical,
             const BinaryFeatures& binaries, Span<const double> labels, size_t classes,
             bool follows_left_out, const TreeParams& params, const Workers& workers)
      : workers_(workers),
        features_(table.cuts().size()),
        node_share_(params.colsample_bynode),
        params_(params),
        bag_(table, identical, binaries, labels, classes > 2, follows_left_out),
        finder_(table, bag_, classes, classes <= 2 && pays_to_hand_down(params), workers),
        leaves_(table.rows()) {
    params_.colsample_bynode = 1;  // the finder draws those itself
  }

  Tree fit(const GradientColumn& gradients, const Marks& sampled, RandomKey key) override {
    const Sums total = bag_.fill(gradients, key);
    const Units units = bag_.units();
    const Regulariser regulariser(params_, units);
    FeatureSampler features(features_, params_, key);
    finder_.start(regulariser, features.of_tree(), node_share_);

    GrownTree grown = grow_depth_first(finder_, total, params_, regulariser, features, key);
    Tree tree;
    if (params_.leaf_penalty > 0 || params_.max_leaves != kUnlimited) {
      PrunedTree pruned = prune(grown, regulariser);
      bag_.label_rows(grown.tree, pruned.homes, leaves_.data());
      tree = std::move(pruned.tree);
    } else {
      tree = std::move(grown.tree);
      if (tree.nodes.size() < tree.nodes.capacity() / 2) tree.nodes.shrink_to_fit();
      bag_.label_rows(tree, {}, leaves_.data());
    }
    fit_leaves(tree, gradients, leaves_.data(), sampled, params_, workers_);
    for (Node& node : tree.nodes) node.gain = units.of_gain(node.gain);
    return tree;
  }

  const NodeId* leaves() const override { return leaves_.data(); }

 private:
  const Workers& workers_;
  const size_t features_;
  const double node_share_;
  TreeParams params_;
  Bag bag_;
  BagFinder finder_;
  Buffer<NodeId> leaves_;
};

}  // namespace gradwood
