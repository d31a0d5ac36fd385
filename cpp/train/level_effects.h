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

constexpr size_t kStandInFolds = 10;

// A category has a code, and gaps and unknown ones share the last.
struct StandIn {
  FeatureId source;
  FeatureId place;  // the source's own, or one after the table's features
  Range outputs;    // whose trees may use it, counted round from the first
  std::vector<uint8_t> of_level;
  std::vector<uint8_t>
      of_fold;  // for training rows, each fold's of_level in turn; empty if the same
};

// Each row's category among `levels`, or `levels` for a gap.
std::vector<uint32_t> read_levels(const Table& table, FeatureId feature, uint32_t levels);

// `levels` has each feature's number of categories, or 0. `folds` has each row's.
std::vector<StandIn> fit_stand_ins(const Table& table, Span<const uint32_t> levels,
                                   const Targets& targets, const Objective& objective,
                                   Span<const uint8_t> folds, const Workers& workers);

}  // namespace gradwood
