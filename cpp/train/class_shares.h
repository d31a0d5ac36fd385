// The leaves of a forest's tree that has more than two classes.
#pragma once

#include <cstddef>

#include "core/span.h"
#include "model/tree.h"

namespace gradwood {

// Gives the tree vector leaves, with each class's share of the weight in a leaf as its values. With
// `votes`, the heaviest class gets all, and classes that tie share it. Each argument has an item
// for each row.
void set_class_shares(Tree& tree, size_t classes, bool votes, const NodeId* leaves,
                      Span<const double> labels, Span<const double> weights);

}  // namespace gradwood
