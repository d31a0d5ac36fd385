// What shapes one tree. The Python package declares the defaults and checks the ranges.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/index.h"

namespace gradwood {

constexpr size_t kUnlimited = SIZE_MAX;

struct ScanProbe;

enum class Method : uint8_t { kHistogram, kExact, kGlobalProposal, kLocalProposal };

struct TreeParams {
  Method method = Method::kHistogram;
  double sketch_eps = 0;
  ScanProbe* probe = nullptr;

  size_t max_depth = kUnlimited;
  size_t max_leaves = kUnlimited;
  bool best_first = false;
  bool stops_early = false;  // pre-stopping instead of post-pruning

  double leaf_penalty = 0;
  double reg_lambda = 0;
  double reg_alpha = 0;
  double max_delta_step = 0;  // 0 for no limit
  double min_child_weight = 0;
  int64_t min_samples_leaf = 1;

  double subsample = 1;
  double colsample_bytree = 1;
  double colsample_bylevel = 1;
  double colsample_bynode = 1;

  std::vector<int8_t> directions;  // for each feature −1, 0 or 1; empty if none is monotone

  // The sets of features that may share a path from the root, each ascending. Empty if any may.
  std::vector<std::vector<FeatureId>> interactions;
};

}  // namespace gradwood
