// A smooth additive model (Hastie and Tibshirani 1986), as one tree for each feature and output.
//
// Trees need many rows to learn a slope, which this learns from few. A booster that starts from it
// has only the interactions and the jumps left to find, and is still nothing but trees.
#pragma once

#include <vector>

#include "binning/training_table.h"
#include "grow/tree_params.h"
#include "model/tree.h"
#include "objective/objective.h"

namespace gradwood {

// The trees to add to `base`, or if that is empty, to the constant of least loss. The loss must be
// smooth and convex, and of each row by itself. They leave out the features that are monotone, or
// that some output may not use.
std::vector<Tree> fit_additive_model(const TrainingTable& table, const Targets& targets,
                                     const Objective& objective, std::vector<double> base,
                                     const TreeParams& params, double penalty,
                                     const Workers& workers);

}  // namespace gradwood
