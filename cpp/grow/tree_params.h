// What shapes one tree. The Python package declares the defaults and checks the ranges.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "core/index.h"

namespace gradwood {

constexpr size_t kUnlimited = SIZE_MAX;

struct ScanProbe;

struct TreeParams {
  std::string tree_method = "hist";  // finders.cpp lists them
  bool is_proposal_local = false;
  double sketch_eps = 0;
  ScanProbe* probe = nullptr;

  size_t max_depth = kUnlimited;
  size_t max_leaves = kUnlimited;
  bool best_first = false;
  bool prunes_first = false;  // pre-pruning instead of post-pruning

  double leaf_penalty = 0;
  double reg_lambda = 0;
  double reg_alpha = 0;
  double max_delta_step = 0;  // 0 for no limit
  double min_child_weight = 0;
  int64_t min_samples_leaf = 1;

  // Ways to make a tree overfit less. The first two are for the histogram method.
  bool is_symmetric = false;  // whether the nodes of a level share their splits
  size_t random_cuts = 0;     // how many of a feature's cuts a node tries; 0 for all
  double smoothing = 0;       // a node of so many rows moves halfway from its parent's value

  // If not 0, a round has so many trees with vector leaves, each fitted to what the last one left.
  size_t vector_trees = 0;

  bool has_short_numbers = false;   // see model/short_numbers.h
  bool tolerates_rounding = false;  // of the gradients that choose splits, however few the rows

  size_t most_listed = 32;     // categories that a split picks out of many
  double light_category = 10;  // and the most that a light one weighs, in min_child_weights
  size_t one_hot_below = 0;    // a feature with fewer categories picks out one
  size_t parallel_trees = 1;   // for each round and output, all fitted to the same gradients

  bool balances_totals = false;   // whether each round makes the predictions add up to the labels
  bool is_left_to_right = false;  // whether a level's nodes are split in turn, and not by gain
  // Whether covers stay hessians and gains stay raw; see split_statistics.h.
  bool explains_as_xgboost = false;

  double subsample = 1;
  double colsample_bytree = 1;
  double colsample_bylevel = 1;
  double colsample_bynode = 1;
  std::vector<double> feature_weights;  // their chances in those samples; empty if all are alike

  std::vector<int8_t> directions;  // for each feature −1, 0 or 1; empty if none is monotone

  // The sets of features that may share a path from the root, each ascending. Empty if any may.
  std::vector<std::vector<FeatureId>> interactions;

  // For each feature, the outputs whose trees may use it, counted round from `begin`. Empty if all
  // may use all.
  std::vector<Range> feature_outputs;

  bool has_vector_leaves() const { return vector_trees > 0; }
  size_t trees_for(size_t outputs) const { return has_vector_leaves() ? vector_trees : outputs; }

  // Every other method has sorted columns.
  bool has_fixed_bins() const { return tree_method == "hist"; }
  bool cuts_for_each_tree() const { return tree_method == "approx" && !is_proposal_local; }
};

}  // namespace gradwood
