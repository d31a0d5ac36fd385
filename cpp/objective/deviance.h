// Losses for a positive mean μ = exp(m), whose variance grows as μ, as μ², or as a power between.
// Each score() is the deviance, and each loss is half of that.
#pragma once

#include <algorithm>

#include "objective/objective.h"
#include "simd/elementary.h"

namespace gradwood {

// ln(y / μ), and something finite for a label of 0.
inline double log_ratio(double label, double mean) {
  return logarithm(std::max(label, 1e-300)) - logarithm(std::max(mean, 1e-300));
}

struct NotNegative {
  static constexpr Link kLink = Link::kLog;
  static constexpr const char* kLabelRule = "from 0 to 1e100 (for signed ones use 'squared_error')";
  static bool accepts(double label) { return label >= 0 && label <= 1e100; }
};

struct Poisson : NotNegative {
  static constexpr const char* kName = "poisson";
  static constexpr const char* kMetric = "poisson";

  static double score(double label, double mean) {
    return 2 * (label * log_ratio(label, mean) - label + mean);
  }

  // Twice the hessian, since Newton's method overshoots upwards. XGBoost and LightGBM do the same.
  static GradPair derivatives(double label, double margin) {
    const double mean = exponential(margin);
    return {mean - label, 2 * mean};
  }
};

struct Gamma {
  static constexpr const char* kName = "gamma";
  static constexpr const char* kMetric = "gamma";
  static constexpr Link kLink = Link::kLog;
  static constexpr const char* kLabelRule = "above 0 and up to 1e100 (for zeros use 'tweedie')";
  static bool accepts(double label) { return label > 0 && label <= 1e100; }

  Gamma(const LossSettings& settings, size_t /*output*/) : large_mean(settings.large_mean) {}

  static double score(double label, double mean) {
    return 2 * (label / mean - 1 - log_ratio(label, mean));
  }

  // The loss cares only for ratios, and so lets a huge label go with half of it predicted. Where
  // totals are balanced, the other half would raise every row. So from `large_mean` up, the
  // variance grows only as the mean does, as in Poisson's loss. The best prediction is the same.
  GradPair derivatives(double label, double margin) const {
    const double inverse = exponential(-margin);
    const double ratio = label * inverse;
    const double weight = inverse * large_mean < 1 ? 1 / (inverse * large_mean) : 1;
    return {weight * (1 - ratio), weight * ratio};
  }

  double large_mean;
};

struct Tweedie : NotNegative {
  static constexpr const char* kName = "tweedie";
  static constexpr const char* kMetric = "tweedie";

  Tweedie(const LossSettings& settings, size_t /*output*/) : p(settings.tweedie_power) {}

  double score(double label, double mean) const {
    const auto over_variance = [this](double x) { return exponential((1 - p) * log_ratio(x, 1)); };
    return 2 * (label * over_variance(label) / ((1 - p) * (2 - p)) +
                (mean / (2 - p) - label / (1 - p)) * over_variance(mean));
  }
  GradPair derivatives(double label, double margin) const {
    const double pull = label * exponential((1 - p) * margin);
    const double push = exponential((2 - p) * margin);
    return {push - pull, (2 - p) * push + (p - 1) * pull};
  }

  double p;
};

}  // namespace gradwood
