// Lets a forest follow a feature that gains or loses categories.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/span.h"
#include "model/forest.h"

namespace gradwood {

// `codes` has each old level's code, ascending, among the `levels` new ones. An added level goes
// where it went while it was unknown: with the missing values.
void recode(Forest& forest, FeatureId feature, Span<const uint32_t> codes, uint32_t levels);

// Gives the feature new levels, each of which goes wherever the old one in `leaders` went.
void follow_levels(Forest& forest, FeatureId feature, Span<const uint32_t> leaders);

// The ascending codes of the levels that some split sends the other way than an unknown one, unless
// there are more than `most`.
std::optional<std::vector<uint32_t>> needed_levels(const Forest& forest, FeatureId feature,
                                                   uint32_t levels, size_t most);

}  // namespace gradwood
