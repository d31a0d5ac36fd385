// Lets a forest follow a feature that has gained categories.
#pragma once

#include <cstdint>

#include "core/span.h"
#include "model/forest.h"

namespace gradwood {

// `codes` has each old level's code, ascending, among the `levels` new ones. An added level goes
// where it went while it was unknown: with the missing values.
void recode(Forest& forest, FeatureId feature, Span<const uint32_t> codes, uint32_t levels);

}  // namespace gradwood
