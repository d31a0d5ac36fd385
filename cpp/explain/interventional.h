// Exact Shapley values of a forest's margins, where a feature that is left out takes its value from
// each row of a background table in turn (Lundberg and others, 2020).
//
// A leaf is reached if each player on its path takes its value from a row that passes that player's
// splits. So all that matters of a row is the set of players that stop it, and rows with the same
// set count once. If the row is stopped by b players and a background row by a others, each of the
// a gets (a − 1)! b! / (a + b)! of the leaf's value, and each of the b loses a! (b − 1)! / (a +
// b)!.
#pragma once

#include "core/workers.h"
#include "data/table.h"
#include "model/model.h"

namespace gradwood {

// Adds to `out` as shap_values() does without interactions.
void interventional_values(const Model& model, const Table& table, const Table& background,
                           const Workers& workers, double* out);

}  // namespace gradwood
