// What a model knows of the table it was trained on, to match new data by name and value.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <variant>
#include <vector>

namespace gradwood {

// Distinct values in ascending order; a value's position is its code. Text is UTF-8.
using Categories =
    std::variant<std::vector<int64_t>, std::vector<double>, std::vector<std::string>>;

inline size_t category_count(const Categories& categories) {
  return std::visit([](const auto& values) { return values.size(); }, categories);
}

// Dates are seconds since 1970 in UTC, and durations are seconds. Saved in files: add at the end.
enum class Kind : uint8_t { kNumber, kCategory, kDate, kDuration };
constexpr Kind kLastKind = Kind::kDuration;

struct Feature {
  std::string name;
  Kind kind = Kind::kNumber;
  Categories categories;  // of a categorical feature
};

struct Schema {
  std::vector<Feature> features;
  bool named = false;  // whether the names are the user's; if not, columns match by position
  double missing = std::numeric_limits<double>::quiet_NaN();  // a number that means a missing value
  Categories classes;                                         // empty unless it classifies
};

}  // namespace gradwood
