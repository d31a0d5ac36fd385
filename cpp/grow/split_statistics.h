// What a finished tree records for explanations. None of it changes a prediction.
#pragma once

#include "core/workers.h"
#include "data/cuts.h"
#include "model/tree.h"
#include "objective/gradients.h"

namespace gradwood {

// Makes each node's cover the weight of its sampled rows. SHAP values average over the covers, and
// hessians would make that the average of the least certain rows. `total_weight` is of all the
// processes' rows.
void weigh_nodes(Tree& tree, Span<const NodeId> leaves, Span<const uint8_t> sampled,
                 Span<const double> weights, double total_weight, const Workers& workers);

// Takes from each split's gain what the best of so many candidates would gain on pure noise.
// Otherwise a column seems important only for having many places to split. The covers must still be
// hessians, of the given share of the rows.
void discount_chance(Tree& tree, const GradientColumn& gradients, double share, const Cuts& cuts,
                     const Workers& workers);

}  // namespace gradwood
