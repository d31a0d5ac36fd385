// −y ln p − (1 − y) ln(1 − p), with p = sigmoid(m)
#pragma once

#include "model/link.h"
#include "objective/gradients.h"
#include "simd/elementary.h"

namespace gradwood {

struct Logistic {
  static constexpr const char* kName = "logistic";
  static constexpr const char* kMetric = "logloss";
  static constexpr Link kLink = Link::kLogit;

  static constexpr const char* kLabelRule = "of two classes, or probabilities from 0 to 1";
  static bool accepts(double label) { return label >= 0 && label <= 1; }

  static GradPair derivatives(double label, double margin) {
    const double p = sigmoid(margin);
    return {p - label, floored_hess(p * (1 - p))};
  }
};

}  // namespace gradwood
