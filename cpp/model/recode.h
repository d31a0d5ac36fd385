// Lets a forest follow a feature that gains or loses categories.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "core/span.h"
#include "model/forest.h"

namespace gradwood {

// `codes` has each old category's code, ascending, among the `categories` new ones. An added
// category goes where it went while it was unknown: with the missing values.
void recode(Forest& forest, FeatureId feature, Span<const uint32_t> codes, uint32_t categories);

// Gives the feature new categories, each of which goes wherever the old one in `leaders` went.
void follow_categories(Forest& forest, FeatureId feature, Span<const uint32_t> leaders);

// The ascending codes of the categories that some split sends the other way than an unknown one,
// unless there are more than `most`.
std::optional<std::vector<uint32_t>> needed_categories(const Forest& forest, FeatureId feature,
                                                       uint32_t categories, size_t most);

}  // namespace gradwood
