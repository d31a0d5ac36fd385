// Ordered columns that stand in for categories while trees grow.
//
// A free partition of many levels mostly fits noise. So such a column gives way to each level's
// count, and to its effect on each output in an additive model of the whole table. A training row
// gets the effect that the other folds estimate, and so never sees its own label. A column of a few
// levels stays, and gains a copy in the order of its effects.
#pragma once

#include <cstdint>
#include <vector>

#include "core/workers.h"
#include "data/table.h"
#include "objective/objective.h"

namespace gradwood {

// A category has a code, and gaps and unknown ones share the last.
struct StandIn {
  FeatureId source;
  FeatureId place;  // the source's own, or one after the table's features
  std::vector<uint8_t> of_level;
  std::vector<uint8_t> of_training_row;  // empty if it is that of the row's level
};

// Each row's category among `levels`, or `levels` for a gap.
std::vector<uint32_t> read_levels(const Table& table, FeatureId feature, uint32_t levels);

// `levels` has each feature's number of categories, or 0. Rows of one `group` share a fold; it may
// be empty.
std::vector<StandIn> fit_stand_ins(const Table& table, Span<const uint32_t> levels,
                                   const Targets& targets, const Objective& objective,
                                   Span<const uint32_t> groups, uint64_t seed,
                                   const Workers& workers);

}  // namespace gradwood
