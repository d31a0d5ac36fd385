#include "capi/cells.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <locale>
#include <sstream>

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

// A stream, since libc++ has no from_chars for doubles.
template <class Number>
Number parse(std::string_view text, const std::string& feature) {
  std::istringstream stream{std::string(text)};
  stream.imbue(std::locale::classic());
  Number number{};
  if (!(stream >> number) || !(stream >> std::ws).eof())
    fail("the categories of feature '", feature, "' are numbers, but '", text, "' is not one");
  return number;
}

// Without padding, and with ASCII letters in lower case.
std::string spelling_of(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
  std::string spelling(text.substr(0, text.find_last_not_of(" \t") + 1));
  for (char& letter : spelling)
    letter = letter >= 'A' && letter <= 'Z' ? static_cast<char>(letter - 'A' + 'a') : letter;
  return spelling;
}

}  // namespace

std::vector<std::string> category_names(const Categories& categories) {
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
  std::visit([&](const auto& values) { std::for_each(values.begin(), values.end(), add); },
             categories);
  return names;
}

CategoryCells::CategoryCells(const Feature& feature)
    : feature_(&feature), names_(category_names(feature.categories)) {
  constexpr int64_t kExact = int64_t{1} << 53U;
  if (const auto* reals = std::get_if<std::vector<double>>(&feature.categories)) values_ = *reals;
  const auto* integers = std::get_if<std::vector<int64_t>>(&feature.categories);
  if (integers != nullptr && !integers->empty() && integers->front() >= -kExact &&
      integers->back() <= kExact) {
    for (const int64_t value : *integers) values_.push_back(static_cast<double>(value));
  }
  for (size_t code = 0; values_.empty() && code < names_.size(); ++code) {
    const auto [entry, is_new] = by_spelling_.emplace(spelling_of(names_[code]), code);
    if (!is_new) entry->second = kMissing;
  }
}

double CategoryCells::cell_of(std::string_view text) const {
  if (!values_.empty()) {
    const auto value = parse<double>(text, feature_->name);
    return std::isnan(place_of(values_, value)) ? kMissing : value;
  }
  const auto* integers = std::get_if<std::vector<int64_t>>(&feature_->categories);
  if (integers != nullptr && !integers->empty())
    return place_of(*integers, parse<int64_t>(text, feature_->name));
  if (const double code = place_of(names_, text); !std::isnan(code)) return code;
  const auto respelt = by_spelling_.find(spelling_of(text));
  return respelt == by_spelling_.end() ? kMissing : respelt->second;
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
