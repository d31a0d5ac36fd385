// A random forest (Breiman 2001): trees fitted to the labels themselves, each on its own sample of
// the rows. Every worker grows whole trees, and they join the forest in order.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "bagging/binary_features.h"
#include "bagging/identical_rows.h"
#include "data/targets.h"
#include "model/forest.h"
#include "train/tree_learner.h"

namespace gradwood {

struct ForestParams {
  size_t classes = 0;  // with two, each column of the labels is 0 or 1
  bool bootstraps = true;
  bool votes = false;           // whether a leaf gives all to its likeliest class
  bool scores_left_out = true;  // whether out_of_bag() is wanted
  uint64_t seed = 0;
  std::vector<RowId> originals;  // for each row, the one whose draws it shares; empty for its own
  std::vector<double> class_chances;  // that a row may be drawn at all; empty if every row may
};

// The table and targets must outlive it. After an exception, the rounds before can still be had.
class RandomForest {
 public:
  RandomForest(const TrainingTable& table, const Targets& targets, TreeParams tree,
               ForestParams params, Workers workers);
  ~RandomForest();

  // A round is a tree for each column of the labels.
  void add_rounds(size_t count);
  size_t rounds() const { return sums_.rounds(); }

  // The mean of the first rounds' trees. With `is_last` they are moved, and leave nothing behind.
  Forest mean(size_t count, bool is_last);

  // Each row's prediction by the trees that were not fitted to it, or NaN if there are none.
  Planes<double> out_of_bag() const;

 private:
  struct Grower;
  struct Grown {
    Tree tree;
    std::vector<std::pair<RowId, NodeId>> left_out;
  };

  bool leaves_rows_out() const { return params_.bootstraps || tree_params_.subsample < 1; }
  Grown grow_tree(size_t round, size_t column, size_t worker);
  void add_left_out(Span<const Grown> batch);
  void sample(RandomKey round, Grower& grower) const;

  const Workers workers_;
  const Workers steady_workers_;  // for work that must not be cancelled halfway
  const TrainingTable& table_;
  const Targets targets_;
  const TreeParams tree_params_;
  const ForestParams params_;
  std::optional<IdenticalRows> identical_;
  std::optional<BinaryFeatures> binaries_;
  std::vector<std::unique_ptr<Grower>> growers_;
  std::atomic<bool> is_cancelled_{false};
  Forest sums_;
  Planes<double> left_out_sums_;
  std::vector<uint32_t> left_out_counts_;
};

}  // namespace gradwood
