// Families of distributions with a centre and a spread, for distribution.h.
#pragma once

#include <algorithm>
#include <cmath>

#include "objective/deviance.h"
#include "simd/special.h"

namespace gradwood {

// One row's labels. They differ only for a time that is known to lie between two others.
struct Observed {
  double low;
  double high;
};

// What a row says of the centre's margin and of the log of the spread.
struct Evidence {
  GradPair centre;
  double spread_grad;
  double spread_information;
};

struct Normal {
  static constexpr const char* kName = "normal";
  static constexpr Link kLink = Link::kMeanAndSpread;
  static constexpr size_t kColumns = 1;
  static constexpr bool kHasUnits = true;  // and so the spread scales the centre's evidence
  static constexpr const char* kLabelRule = "from -1e100 to 1e100";
  static bool accepts(double label) { return std::abs(label) <= 1e100; }
  static double on_margin(Observed y) { return y.low; }

  static double loss(Observed y, double mean, double spread) {
    const double z = standardised(y.low, mean, spread);
    return z * z / 2 + logarithm(spread) + kLogRootTwoPi;
  }

  // The centre's is the likelihood's times the spread. With the likelihood's own weights, trees
  // would dwell on the rows that they fit best already (Seitzer and others, 2022).
  static Evidence evidence(Observed y, double centre, double spread) {
    const double z = standardised(y.low, centre, spread);
    return {{-z, 1 / spread}, 1 - z * z, 2};
  }

  static double standardised(double x, double centre, double spread) {
    return std::clamp((x - centre) / spread, -1e100, 1e100);
  }
};

// The log of the label is normal. The centre is the median.
struct LogNormal {
  static constexpr const char* kName = "lognormal";
  static constexpr Link kLink = Link::kLog;
  static constexpr size_t kColumns = 1;
  static constexpr bool kHasUnits = true;
  static constexpr const char* kLabelRule = "from 1e-100 to 1e100";
  static bool accepts(double label) { return label >= 1e-100 && label <= 1e100; }
  static double on_margin(Observed y) { return logarithm(y.low); }

  static double loss(Observed y, double median, double spread) {
    const double log = on_margin(y);
    return Normal::loss({log, log}, logarithm(median), spread) + log;
  }
  static Evidence evidence(Observed y, double centre, double spread) {
    const double log = on_margin(y);
    return Normal::evidence({log, log}, centre, spread);
  }
};

// A standard normal that is known to lie between a and b.
struct Truncated {
  Truncated(double a, double b) {
    const double sign = a + b < 0 ? -1 : 1;  // turns it so that b is the further from 0
    const double near = sign < 0 ? -b : a;
    const double far = sign < 0 ? -a : b;
    const double decay = exponential((near - far) * (near + far) / 2);  // of the density
    double at_near = 0;  // the density there, over the probability
    if (near > 0) {
      const double share = mills_ratio(near) - decay * mills_ratio(far);
      at_near = 1 / share;
      surprise = near * near / 2 + kLogRootTwoPi - logarithm(share);
    } else {
      const double density = normal_density(near);
      const double share = 1 - density * (mills_ratio(-near) + decay * mills_ratio(far));
      at_near = density / share;
      surprise = -logarithm(share);
    }
    mean = sign * at_near * (1 - decay);
    mean_square = 1 + at_near * (near - decay * far);
  }

  double surprise;  // minus the log of the probability
  double mean;
  double mean_square;
};

// Accelerated failure time: a log-normal time, of which only bounds may be known.
struct FailureTime {
  static constexpr const char* kName = "aft";
  static constexpr Link kLink = Link::kLog;
  static constexpr size_t kColumns = 2;
  static constexpr bool kHasUnits = true;
  static constexpr const char* kLabelRule = "from 0 up";
  static bool accepts(double label) { return label >= 0; }
  static double on_margin(Observed y) {
    return logarithm(y.low > 0 ? y.low : std::isfinite(y.high) ? y.high : 1);
  }

  static double loss(Observed y, double median, double spread) {
    if (!is_exact(y, spread)) return between(y, logarithm(median), spread).surprise;
    return LogNormal::loss(y, median, spread) - (y.high > y.low ? logarithm(y.high - y.low) : 0);
  }

  static Evidence evidence(Observed y, double centre, double spread) {
    if (is_exact(y, spread)) return LogNormal::evidence(y, centre, spread);
    const Truncated z = between(y, centre, spread);
    const double known = std::clamp(1 - (z.mean_square - z.mean * z.mean), 0.01, 1.0);
    return {{-z.mean, known / spread}, 1 - z.mean_square, 2 * known};
  }

 private:
  static bool is_exact(Observed y, double spread) {
    return y.high - y.low <= 1e-5 * spread * y.low;
  }
  static Truncated between(Observed y, double centre, double spread) {
    constexpr double kFar = 1e3;
    const auto z = [=](double time) { return (logarithm(time) - centre) / spread; };
    return {y.low > 0 ? std::clamp(z(y.low), -2 * kFar, kFar) : -2 * kFar,
            std::isfinite(y.high) ? std::clamp(z(y.high), -kFar, 2 * kFar) : 2 * kFar};
  }
};

// Counts whose variance is μ + αμ². The spread is α.
struct NegativeBinomial {
  static constexpr const char* kName = "negative_binomial";
  static constexpr Link kLink = Link::kLog;
  static constexpr size_t kColumns = 1;
  static constexpr bool kHasUnits = false;
  static constexpr const char* kLabelRule = "that are whole numbers from 0 to 1e15";
  static bool accepts(double label) {
    return label >= 0 && label <= 1e15 && label == std::floor(label);
  }

  static double loss(Observed y, double mean, double spread) {
    const double r = size_of(spread);
    return log_gamma(r) + log_gamma(y.low + 1) - log_gamma(y.low + r) + r * log_ratio(r + mean, r) +
           y.low * log_ratio(r + mean, mean);
  }

  // The centre's hessian lies between the label's and the mean's, so that no step exceeds 2.
  static Evidence evidence(Observed y, double centre, double spread) {
    const double mean = exponential(centre);
    const double r = size_of(spread);
    const double poisson_share = r / (r + mean);  // of the variance
    const double grad = poisson_share * (mean - y.low);
    return {{grad, poisson_share * (mean + y.low) / 2},
            r * (digamma(y.low + r) - digamma(r) + logarithm(poisson_share)) + grad,
            (1 - poisson_share) * (1 - poisson_share) / 2};
  }

 private:
  static double size_of(double spread) { return 1 / std::clamp(spread, 1e-7, 1e7); }
};

}  // namespace gradwood
