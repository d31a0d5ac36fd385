#include "capi/cells.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>

#include "core/error.h"
#include "data/table.h"

namespace gradwood {
namespace {

template <class Values, class Value>
double place_of(const Values& values, const Value& value) {
  const auto found = std::lower_bound(values.begin(), values.end(), value);
  return found != values.end() && *found == value ? static_cast<double>(found - values.begin())
                                                  : kMissing;
}

template <class Number>
Number parse(std::string_view text, const std::string& feature) {
  Number number{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size())
    fail("the categories of feature '", feature, "' are numbers, but '", text, "' is not one");
  return number;
}

}  // namespace

std::vector<std::string> level_names(const Levels& levels) {
  std::vector<std::string> names;
  const auto add = [&](const auto& value) {
    if constexpr (std::is_arithmetic_v<std::decay_t<decltype(value)>>) {
      std::array<char, 32> text{};
      names.emplace_back(text.data(),
                         std::to_chars(text.data(), text.data() + text.size(), value).ptr);
    } else {
      names.push_back(value);
    }
  };
  std::visit([&](const auto& values) { std::for_each(values.begin(), values.end(), add); }, levels);
  return names;
}

CategoryCells::CategoryCells(const Feature& feature)
    : feature_(&feature), names_(level_names(feature.levels)) {
  constexpr int64_t kExact = int64_t{1} << 53U;
  if (const auto* reals = std::get_if<std::vector<double>>(&feature.levels)) values_ = *reals;
  const auto* integers = std::get_if<std::vector<int64_t>>(&feature.levels);
  if (integers != nullptr && !integers->empty() && integers->front() >= -kExact &&
      integers->back() <= kExact) {
    for (const int64_t value : *integers) values_.push_back(static_cast<double>(value));
  }
}

double CategoryCells::cell_of(std::string_view text) const {
  if (!values_.empty()) {
    const auto value = parse<double>(text, feature_->name);
    return std::isnan(place_of(values_, value)) ? kMissing : value;
  }
  const auto* integers = std::get_if<std::vector<int64_t>>(&feature_->levels);
  return integers != nullptr && !integers->empty()
             ? place_of(*integers, parse<int64_t>(text, feature_->name))
             : place_of(names_, text);
}

double CategoryCells::code_of(double cell, bool is_float32) const {
  if (std::isnan(cell) || names_.empty()) return kMissing;
  if (values_.empty()) {
    if (cell < 0 || cell >= static_cast<double>(names_.size()) || cell != std::floor(cell))
      fail("feature '", feature_->name, "' has no category ", cell, "; use gradwood_find_category");
    return cell;
  }
  if (!is_float32) return place_of(values_, cell);
  const auto [first, last] = std::equal_range(
      values_.begin(), values_.end(), cell,
      [](double a, double b) { return static_cast<float>(a) < static_cast<float>(b); });
  if (last - first > 1)
    fail("a float cannot tell the categories of feature '", feature_->name, "' apart; use doubles");
  return first == last ? kMissing : static_cast<double>(first - values_.begin());
}

}  // namespace gradwood
