// Node values, from sums at full precision however coarsely the splits were searched.
#pragma once

#include "core/workers.h"
#include "grow/tree_params.h"
#include "model/tree.h"
#include "objective/objective.h"

namespace gradwood {

// Sets each node's cover and its value before shrinkage. `leaves` has each row's leaf, and
// `sampled` is 1 for the rows that count, or empty for all.
void fit_leaves(Tree& tree, const GradientColumn& gradients, const NodeId* leaves,
                Span<const uint8_t> sampled, const TreeParams& params, const Workers& workers);

// Replaces those values by the best steps of an objective that fits residuals, and the covers by
// the rows' weights.
void fit_leaves_to_residuals(Tree& tree, const Objective& objective, const Targets& targets,
                             const double* margins, const NodeId* leaves,
                             Span<const uint8_t> sampled, const TreeParams& params,
                             const Workers& workers);

// Draws each node's value toward its parent's: halfway, if its cover is `half_cover`.
void smooth_values(Tree& tree, double half_cover);

}  // namespace gradwood
