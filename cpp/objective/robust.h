// Losses that grow only linearly with a large residual r = y − m. Their hessian is no guide to the
// step, so splits are searched with nearness() in its place, and each leaf then takes the
// centre() of its residuals.
#pragma once

#include <algorithm>
#include <cmath>

#include "objective/objective.h"
#include "objective/squared_error.h"

namespace gradwood {

struct AbsoluteError : AnyNumber {
  static constexpr const char* kName = "absolute_error";
  static constexpr const char* kMetric = "mae";

  static GradPair derivatives(double label, double margin) {
    return {(margin > label ? 1.0 : 0.0) - (margin < label ? 1.0 : 0.0), 1};
  }
  static Centre centre() { return {}; }
};

// ½r² up to |r| = δ, and straight on from there.
struct Huber : AnyNumber {
  static constexpr const char* kName = "huber";
  static constexpr const char* kMetric = "huber";

  Huber(const LossSettings& settings, size_t output)
      : delta(settings.huber_deltas.at(settings.huber_deltas.size() == 1 ? 0 : output)) {}

  double score(double label, double response) const {
    const double distance = std::abs(label - response);
    const double near = std::min(distance, delta);
    return near * (distance - near / 2);
  }
  GradPair derivatives(double label, double margin) const {
    return {std::max(-delta, std::min(margin - label, delta)), 1};
  }
  Centre centre() const { return {0.5, delta}; }

  double delta;
};

// The pinball loss, max(τr, (τ − 1)r). Each output has a level τ of its own.
struct Quantile : AnyNumber {
  static constexpr const char* kName = "quantile";
  static constexpr const char* kMetric = "quantile";
  static constexpr Link kLink = Link::kSorted;

  Quantile(const LossSettings& settings, size_t output)
      : level(settings.quantiles.at(settings.quantiles.size() == 1 ? 0 : output)) {}

  double score(double label, double response) const {
    return std::max(level * (label - response), (level - 1) * (label - response));
  }
  GradPair derivatives(double label, double margin) const {
    return {(margin > label ? 1 - level : 0.0) - (margin < label ? level : 0.0), 1};
  }
  Centre centre() const { return {level, 0}; }

  double level;
};

}  // namespace gradwood
