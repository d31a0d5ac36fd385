// Fits one tree after another to gradients on one table, reusing its memory.
#pragma once

#include <memory>
#include <optional>
#include <utility>

#include "binning/training_table.h"
#include "core/buffer.h"
#include "core/random.h"
#include "grow/learner.h"
#include "hist/histogram_finder.h"

namespace gradwood {

// With the workers sharing each tree.
class TreeLearner final : public Learner {
 public:
  TreeLearner(const TrainingTable& table, const TreeParams& params, const Workers& workers);

  Tree fit(const GradientColumn& gradients, const Marks& sampled, RandomKey key) override;
  const NodeId* leaves() const override { return leaves_.data(); }

  // The features that the next trees may use; empty for all.
  void use_only(Marks features) { usable_ = std::move(features); }

  // The same rows as predictions will see them, if their training values differ from those. It is
  // these of which a leaf must have min_samples_leaf.
  void count_rows_in(const TrainingTable& served);

 private:
  bool fill_leaves(Tree& tree);
  void search_in(const BinnedTable& bins);
  void propose(const Marks& sampled);

  const TrainingTable& table_;
  const TreeParams params_;
  const Workers& workers_;
  FixedGradients gradients_;
  std::optional<BinnedTable> proposed_;
  std::optional<PagedRows> rows_;
  std::unique_ptr<HistogramFinder> finder_;
  Buffer<NodeId> leaves_;
  Marks usable_;
  std::optional<PagedRows> served_;
  Buffer<NodeId> served_leaves_;
};

}  // namespace gradwood
