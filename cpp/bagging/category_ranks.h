// An order for a feature's categories that one tree of a forest keeps throughout: that of their
// mean gradients, as far as those can be trusted.
//
// Categories that are ranked by noise win splits that then fit only that noise. So the rows are
// dealt into two halves. How well the halves' means agree tells signal from noise, and each mean is
// shrunk to suit. Where there are many categories, only some trees rank them, the fewer the
// noisier.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/span.h"
#include "grow/sums.h"

namespace gradwood {

using Halves = std::array<Sums, 2>;

// The categories from the lowest mean up, or none to leave them as they are. `chance` is from 0 to
// 1.
std::vector<uint32_t> rank_categories(Span<const Halves> categories, double chance);

}  // namespace gradwood
