#include "train/tree_learner.h"

#include <utility>

#include "exact/proposal.h"
#include "grow/grow.h"
#include "grow/leaf_values.h"
#include "grow/prune.h"
#include "train/finders.h"

namespace gradwood {

TreeLearner::TreeLearner(const TrainingTable& table, const TreeParams& params,
                         const Workers& workers)
    : table_(table), params_(params), workers_(workers), gradients_(params), leaves_(table.rows()) {
  if (params.cuts_for_each_tree()) return;
  rows_.emplace(table, workers);
  search_in(table.bins());
}

void TreeLearner::search_in(const BinnedTable& bins) {
  finder_ = make_finder({table_, bins, gradients_, *rows_, params_, workers_});
}

// A global proposal is the histogram method on bins that are cut anew for each tree.
void TreeLearner::propose(const Marks& sampled) {
  const ColumnBlocks& blocks = table_.blocks();
  Cuts cuts =
      propose_cuts(*table_.values(), blocks, gradients_, sampled, params_.sketch_eps, workers_);
  if (proposed_ && cuts == proposed_->cuts()) return;
  proposed_.emplace(*table_.values(), std::move(cuts), blocks.stats(), workers_);
  rows_.emplace(*table_.values(), *proposed_, workers_);
  search_in(*proposed_);
}

void TreeLearner::count_rows_in(const TrainingTable& served) {
  if (served.rows() != table_.rows() || served.features() != table_.features())
    fail("the rows to count do not match the training rows");
  served_.emplace(served, workers_);
  served_leaves_ = Buffer<NodeId>(served.rows());
}

// Returns whether any leaf had too few of the served rows.
bool TreeLearner::fill_leaves(Tree& tree) {
  served_->find_leaves(tree, served_leaves_.data());
  std::vector<int64_t> rows(tree.nodes.size());
  for (size_t row = 0; row < table_.rows(); ++row) ++rows[served_leaves_[row]];
  workers_.peers().sum<int64_t>(rows);
  const size_t nodes = tree.nodes.size();
  Tree kept = bypass_small_nodes(tree, std::move(rows), params_.min_samples_leaf);
  if (kept.nodes.size() < nodes) tree = std::move(kept);
  return tree.nodes.size() < nodes;
}

Tree TreeLearner::fit(const GradientColumn& gradients, const Marks& sampled, RandomKey key) {
  gradients_.load(gradients, sampled, leaves_.data(), workers_);
  if (params_.cuts_for_each_tree()) propose(sampled);
  const Units units = gradients_.units();
  const Regulariser regulariser(params_, units);
  FeatureSampler features(table_.features(), params_, key, usable_);
  rows_->reset(sampled, 1);
  finder_->start(regulariser, features.of_tree());

  const GrownTree grown = grow(*finder_, gradients_.total(), params_, regulariser, features, key);
  auto [tree, homes] = prune(grown, regulariser);
  rows_->label_rows(grown.tree, homes, leaves_.data());
  if (served_ && fill_leaves(tree)) {
    rows_->find_leaves(tree, leaves_.data());
  } else if (!sampled.empty()) {
    rows_->find_leaves(tree, leaves_.data(), sampled);
  }
  fit_leaves(tree, gradients, leaves_.data(), sampled, params_, workers_);
  for (Node& node : tree.nodes) node.gain = units.of_gain(node.gain);
  return std::move(tree);
}

}  // namespace gradwood
