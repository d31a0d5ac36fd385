#include "grow/tree_learner.h"

#include <utility>

#include "grow/grow.h"
#include "grow/leaf_values.h"
#include "grow/prune.h"

namespace gradwood {

TreeLearner::TreeLearner(const BinnedTable& table, const TreeParams& params, const Workers& workers)
    : table_(table),
      params_(params),
      workers_(workers),
      rows_(table, workers),
      finder_(table, gradients_, rows_, workers),
      leaves_(table.rows()) {}

Tree TreeLearner::fit(const GradientColumn& gradients, const Marks& sampled, RandomKey key) {
  gradients_.load(gradients, sampled, params_.min_samples_leaf > 1, workers_);
  const Units units = gradients_.units();
  const Regulariser regulariser(params_, units);
  FeatureSampler features(table_.cuts().size(), params_, key);
  rows_.reset(sampled);
  finder_.start(regulariser, features.of_tree());

  const GrownTree grown = grow(finder_, gradients_.total(), params_, regulariser, features, key);
  auto [tree, homes] = prune(grown, regulariser);
  rows_.label_rows(grown.tree, homes, leaves_.data());
  if (!sampled.empty()) {
    rows_.reset(sampled, 0);
    rows_.descend(tree);
    rows_.label_rows(tree, {}, leaves_.data());
  }
  fit_leaves(tree, gradients, leaves_.data(), sampled, params_, workers_);
  for (Node& node : tree.nodes) node.gain = node.gain * units.grad / units.hess * units.grad;
  return std::move(tree);
}

}  // namespace gradwood
