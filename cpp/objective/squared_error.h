// ½(y − m)²
#pragma once

#include <cmath>

#include "model/link.h"
#include "objective/gradients.h"

namespace gradwood {

// A gain is the square of a sum of labels, and must not overflow.
struct AnyNumber {
  static constexpr Link kLink = Link::kIdentity;
  static constexpr const char* kLabelRule = "between -1e100 and 1e100";
  static bool accepts(double label) { return std::abs(label) <= 1e100; }
};

struct SquaredError : AnyNumber {
  static constexpr const char* kName = "squared_error";
  static constexpr const char* kMetric = "rmse";

  static GradPair derivatives(double label, double margin) { return {margin - label, 1}; }
};

}  // namespace gradwood
