// ½(y − m)²
#pragma once

#include <cmath>

#include "model/link.h"
#include "objective/gradients.h"

namespace gradwood {

struct SquaredError {
  static constexpr const char* kName = "squared_error";
  static constexpr const char* kMetric = "rmse";
  static constexpr Link kLink = Link::kIdentity;

  // A gain is the square of a sum of labels, and must not overflow.
  static constexpr const char* kLabelRule = "between -1e100 and 1e100";
  static bool accepts(double label) { return std::abs(label) <= 1e100; }

  static GradPair derivatives(double label, double margin) { return {margin - label, 1}; }
};

}  // namespace gradwood
