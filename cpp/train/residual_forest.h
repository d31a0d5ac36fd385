// Random trees that go on until each row has a leaf, fitted to what boosting has left.
//
// A copy of a training row meets that row in every tree, and so gets its residual. Any other row
// meets a different neighbour in each, and most of their noise cancels.
#pragma once

#include <vector>

#include "binning/training_table.h"
#include "core/random.h"
#include "grow/tree_params.h"
#include "model/tree.h"
#include "objective/objective.h"

namespace gradwood {

// The trees to add for that share of a whole step. The targets' offsets are the rows' margins so
// far, and the loss must be smooth and of each row by itself. With several outputs, the trees have
// vector leaves.
std::vector<Tree> fit_residual_forest(const TrainingTable& table, const Targets& targets,
                                      const Objective& objective, const TreeParams& params,
                                      double step, RandomKey key, const Workers& workers);

}  // namespace gradwood
