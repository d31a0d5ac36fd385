// Gradient boosting, a round at a time. The caller owns the loop, and so decides when to stop.
#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "core/pool.h"
#include "model/forest.h"
#include "objective/objective.h"
#include "train/tree_learner.h"

namespace gradwood {

// The tables, targets and objective must outlive the booster. After an exception, only forest() may
// be used; it has the rounds that were finished.
class Booster {
 public:
  // A `start` without a base gets the constant of least loss. If its trees test other columns than
  // the table has, `original` has the same rows with those, here and for each validation set.
  Booster(const TrainingTable& table, const Targets& targets, const Objective& objective,
          Forest start, const TreeParams& params, RandomKey key, Workers workers,
          const Table* original = nullptr);

  // Puts these trees before the first round's own. It must have no other trees or sets yet.
  void begin_with(std::vector<Tree> trees);

  // Adds a validation set.
  void watch(const Table& table, Span<const double> offsets, const Table* original);

  // As for a TreeLearner, before the first round.
  void count_rows_in(const TrainingTable& served) { served_ = &served; }

  // Adds a tree for each output, or one for all. If totals are balanced, they wait for
  // shift_round().
  void boost(double learning_rate);

  // Adds this share of the training rows' margins, with the waiting trees, to `sums`.
  void add_margins(size_t output, double share, Span<double> sums) const;

  // Ends the round, with a constant added to each output's tree.
  void shift_round(Span<const double> shifts);

  // Multiplies some trees, by their places in the forest, and so their part of all margins.
  void rescale(Span<const size_t> trees, double factor);

  // Later trees count in the margins, but are not kept.
  void keep_only(size_t rounds) { kept_rounds_ = rounds; }

  const Planes<double>& training_margins() const { return margins_; }
  const Planes<double>& margins(size_t watched) const { return watched_.at(watched).margins; }
  const Forest& forest() const { return forest_; }
  size_t rounds() const { return rounds_; }
  size_t leaves() const { return leaves_; }  // of all the trees that it has grown

 private:
  struct Watched {
    const Table& values;
    BinnedTable bins;
    Planes<double> margins;
  };

  // What one tree at a time needs.
  struct Scratch {
    explicit Scratch(const Booster& booster);

    TreeLearner learner;
    std::deque<PagedRows> watched;
    Buffer<NodeId> watched_leaves;
  };

  struct Waiting {
    Tree tree;
    std::vector<NodeId> leaves;
  };

  Planes<double> margins_of(const Forest& forest, size_t rows, const Batches& batches,
                            Span<const double> offsets) const;
  void match_first_gains(double learning_rate);
  std::vector<GradientColumn> differentiate();
  void fit_outputs(Span<const GradientColumn> gradients, RandomKey key, double learning_rate,
                   Tree* trees);
  Tree fit_tree(TreeLearner& learner, const GradientColumn& gradients, size_t output,
                RandomKey key);
  Tree fit_vector_tree(TreeLearner& learner, Span<const GradientColumn> gradients, RandomKey key);
  void smooth(Tree& tree, const GradientSummary& summary) const;
  Marks features_of(size_t output) const;
  void apply(Tree& tree, const NodeId* leaves, Scratch& scratch);
  void end_round(std::vector<Tree> trees);
  void add_to_margins(const Tree& tree, const NodeId* leaves, Planes<double>& margins) const;

  const Workers workers_;
  const TrainingTable& table_;
  const TrainingTable* served_ = nullptr;
  const Targets targets_;
  const Objective& objective_;
  const TreeParams params_;
  const RandomKey key_;
  Forest forest_;
  size_t rounds_;
  size_t leaves_ = 0;
  size_t kept_rounds_ = SIZE_MAX;
  double total_weight_ = 0;
  std::vector<Waiting> waiting_;  // for each output
  Planes<double> margins_;
  const bool keeps_gradients_;  // if not, they are computed at each use, to save memory
  Gradients gradients_;
  Gradients sketch_;  // for vector leaves
  Marks sampled_;
  std::deque<Watched> watched_;
  Pool<Scratch> scratch_;
};

}  // namespace gradwood
