#include "derive/pair.h"

#include <cmath>
#include <limits>
#include <utility>

namespace gradwood {
namespace {

constexpr float kNone = std::numeric_limits<float>::quiet_NaN();

bool is_code(double code) { return code >= 0 && code < 0x1p31; }

uint64_t key_of(double first, double second) {
  return static_cast<uint64_t>(first) << 32U | static_cast<uint64_t>(second);
}

float narrowed(double value) {
  return std::abs(value) <= std::numeric_limits<float>::max() ? static_cast<float>(value) : kNone;
}

}  // namespace

PairFeature::PairFeature(Pair pair) : pair_(std::move(pair)) {
  validate(pair_);
  for (size_t code = 0; code < pair_.firsts.size(); ++code) {
    const auto first = static_cast<double>(pair_.firsts[code]);
    const auto second = static_cast<double>(pair_.seconds[code]);
    if (is_code(first) && is_code(second))
      codes_.emplace(key_of(first, second), static_cast<float>(code));
  }
}

float PairFeature::derive(double first, double second) const {
  switch (pair_.operation) {
    case PairOperation::kDifference:
      return narrowed(first - pair_.factor * second);
    case PairOperation::kRatio:
      return narrowed(first / second);
    case PairOperation::kProduct:
      return narrowed(first * second);
    case PairOperation::kCategories:
      break;
  }
  if (!is_code(first) || !is_code(second)) return kNone;
  const auto found = codes_.find(key_of(first, second));
  return found == codes_.end() ? kNone : found->second;
}

}  // namespace gradwood
