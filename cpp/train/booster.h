// Gradient boosting, a round at a time. The caller owns the loop, and so decides when to stop.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "grow/tree_learner.h"
#include "model/forest.h"
#include "objective/objective.h"

namespace gradwood {

// The tables, targets and objective must outlive the booster. After an exception, only forest() may
// be used; it has the rounds that were finished.
class Booster {
 public:
  // A `start` without a base gets the constant of least loss.
  Booster(const TrainingTable& table, const Targets& targets, const Objective& objective,
          Forest start, const TreeParams& params, uint64_t seed, Workers workers);

  // Adds a validation set.
  void watch(const Table& table, const Targets& targets);

  // Adds one tree for each output.
  void boost(double learning_rate);

  const Planes<double>& responses(size_t watched);
  double score(size_t watched, const std::string& metric);

  const Forest& forest() const { return forest_; }

 private:
  struct Watched {
    Watched(const Table& table, const BinnedTable& training, const Targets& all_targets,
            Planes<double> start, const Workers& workers);

    BinnedTable bins;
    Targets targets;
    RowPartition rows;
    Buffer<NodeId> leaves;
    Planes<double> margins;
    Planes<double> responses;
    bool has_responses = false;
  };

  Planes<double> margins_so_far(const Table& table, const Targets& targets) const;
  void add_to_margins(const Tree& tree, const NodeId* leaves, Planes<double>& margins) const;

  const Workers workers_;
  const BinnedTable& bins_;
  const Targets targets_;
  const Objective& objective_;
  const TreeParams params_;
  const RandomKey key_;
  Forest forest_;
  Planes<double> margins_;
  Gradients gradients_;
  Marks sampled_;
  TreeLearner learner_;
  std::deque<Watched> watched_;
};

}  // namespace gradwood
