// Exact Shapley values of a forest's margins, where a feature that is left out follows the training
// cover down both sides of its splits (TreeSHAP; Lundberg and others, 2020).
//
// For one leaf and one feature on its path, let z be the share of the cover that the feature's
// splits let through, and o be 1 if they let the row through and else 0. With f(t) = z + (o − z)t,
// the feature's credit is the leaf's value times ∫ (o − z) / f(t) · ∏ f(t) dt from 0 to 1. That is
// a polynomial, so Gauss's quadrature is exact, and its terms are all positive, so deep trees lose
// no precision. Products go down the tree and sums come back up, for a block of rows at a time.
#pragma once

#include "core/workers.h"
#include "data/table.h"
#include "model/model.h"

namespace gradwood {

// Adds to `out`, for each row and output in turn, the values of the user's columns and then the
// bias. With `interactions`, each of those is instead a row of a symmetric matrix, which adds up to
// it. `table` has the derived features too, and players.h says who gets their credit.
void shap_values(const Model& model, const Table& table, bool interactions, const Workers& workers,
                 double* out);

}  // namespace gradwood
