// A function of one feature's bins, as a tree. Steps too small to matter are left out.
#pragma once

#include <cstdint>
#include <vector>

#include "binning/cuts.h"
#include "grow/tree_params.h"
#include "model/tree.h"

namespace gradwood {

struct Stair {
  uint32_t bin;  // missing values take the one after the feature's own
  double value;
  double cover;
  double hess;
};

// Of the parameters, it follows max_depth and min_child_weight.
Tree staircase(std::vector<Stair> stairs, FeatureId feature, const FeatureCuts& cuts,
               const TreeParams& params, double least_gain);

}  // namespace gradwood
