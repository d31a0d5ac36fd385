// What a finished tree records for explanations. None of it changes a prediction.
#pragma once

#include "binning/cuts.h"
#include "core/workers.h"
#include "model/tree.h"
#include "objective/gradients.h"

namespace gradwood {

// Makes each node's cover the weight of its sampled rows. SHAP values average over the covers, and
// hessians would make that the average of the least certain rows. `total_weight` is of all the
// processes' rows.
void weigh_nodes(Tree& tree, Span<const NodeId> leaves, Span<const uint8_t> sampled,
                 Span<const double> weights, double total_weight, const Workers& workers);

// The squared gradients for each unit of hessian. The tree's covers must still be hessians, of the
// given share of the rows.
double dispersion_of(const GradientColumn& gradients, double share, const Tree& tree,
                     const Workers& workers);

// Takes from each split's gain what the best of so many candidates would gain on pure noise.
// Otherwise a column seems important only for having many places to split.
void discount_chance(Tree& tree, double dispersion, const Cuts& cuts);

}  // namespace gradwood
