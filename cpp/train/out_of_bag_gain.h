// A forest's tree grows until it has learnt its rows by heart, so on those rows a column of noise
// gains as much as any. The rows that the tree did not draw tell the two apart.
#pragma once

#include <cstddef>

#include "core/span.h"
#include "data/targets.h"
#include "model/tree.h"

namespace gradwood {

// A gain is a squared difference between two children's means. This replaces one of the two factors
// by the difference on the rows left out, which makes the gain 0 on average for noise, and so
// sometimes negative. `drawn` has each row's weight in the tree. Splits of a tiny share of the rows
// are too many to be worth the time, and get no gain.
void measure_gains_out_of_bag(Tree& tree, const Targets& targets, size_t classes,
                              const NodeId* leaves, Span<const double> drawn);

}  // namespace gradwood
