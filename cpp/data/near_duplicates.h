// Rows whose numbers differ only slightly, as after rounding, jitter or a repeated measurement.
//
// Near rows mostly share a cell of a coarse grid over the columns' ranks, and several shifted grids
// find nearly all of them (locality-sensitive hashing).
#pragma once

#include <optional>

#include "data/frequencies.h"
#include "data/row_sets.h"

namespace gradwood {

// Nothing unless many rows have a neighbour far nearer than chance allows. The sets include
// those `known` already, by each row's first, if there are any.
std::optional<RowSets> find_near_copies(const Table& table, const Frequencies& frequencies,
                                        Span<const uint32_t> categories, Span<const RowId> known,
                                        const Workers& workers);

}  // namespace gradwood
