// What a model knows of the table it was trained on, to match new data by name and value.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include "model/derived.h"

namespace gradwood {

// Distinct values in ascending order; a value's position is its code. Text is UTF-8.
using Categories =
    std::variant<std::vector<int64_t>, std::vector<double>, std::vector<std::string>>;

inline size_t category_count(const Categories& categories) {
  return std::visit([](const auto& values) { return values.size(); }, categories);
}

// Dates are seconds since 1970 in UTC, and durations are seconds. Trees see free text only through
// derived features. Saved in files: add at the end.
enum class Kind : uint8_t { kNumber, kCategory, kDate, kDuration, kText };
constexpr Kind kLastKind = Kind::kText;

struct Feature {
  std::string name;
  Kind kind = Kind::kNumber;
  Categories categories;  // of a categorical feature
};

// Two columns in ascending order, or the same one twice. Each gets half of any credit.
using Sources = std::pair<FeatureId, FeatureId>;

struct Schema {
  std::vector<Feature> features;
  bool named = false;  // whether the names are the user's; if not, columns match by position
  double missing = std::numeric_limits<double>::quiet_NaN();  // a number that means a missing value
  Categories classes;                                         // empty unless it classifies
  std::vector<Derived> derived;  // trees number their features after the user's

  // For each feature that a tree may test, the user's columns that it comes from.
  std::vector<Sources> sources() const {
    std::vector<Sources> all;
    all.reserve(width());
    for (FeatureId id = 0; id < features.size(); ++id) all.emplace_back(id, id);
    for (const Derived& each : derived) {
      const auto* pair = std::get_if<Pair>(&each.recipe);
      const FeatureId other = pair == nullptr ? each.source : pair->other;
      all.insert(all.end(), each.features(), std::minmax(each.source, other));
    }
    return all;
  }

  size_t width() const {
    size_t count = features.size();
    for (const Derived& each : derived) count += each.features();
    return count;
  }
};

}  // namespace gradwood
