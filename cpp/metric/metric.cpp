// The list of built-in metrics.
#include "metric/metric.h"

#include <array>

#include "core/error.h"
#include "metric/auc.h"
#include "metric/classification.h"
#include "metric/regression.h"

namespace gradwood {
namespace {

using Needs = Metric::Needs;
constexpr bool kLower = false;
constexpr bool kHigher = true;

constexpr std::array kMetrics{
    Metric{"rmse", Needs::kOneOutput, kLower, root_mean_squared_error},
    Metric{"mae", Needs::kOneOutput, kLower, mean_absolute_error},
    Metric{"logloss", Needs::kProbabilities, kLower, log_loss},
    Metric{"error", Needs::kProbabilities, kLower, error_rate},
    Metric{"auc", Needs::kScores, kHigher, area_under_roc},
};

}  // namespace

const Metric& find_metric(const std::string& name, Link link) {
  for (const Metric& metric : kMetrics) {
    if (name != metric.name) continue;
    if (metric.needs == Needs::kOneOutput && link == Link::kSoftmax) {
      fail("eval_metric '", name, "' scores one number a row, but this objective predicts a ",
           "probability for each class; use 'logloss', 'error' or 'auc'");
    }
    if (metric.needs == Needs::kProbabilities && link != Link::kLogit && link != Link::kSoftmax) {
      fail("eval_metric '", name, "' scores probabilities, which this objective does not ",
           "predict; use 'rmse' or 'mae', or objective 'logistic' or 'softmax'");
    }
    return metric;
  }
  fail("there is no metric '", name, "'");
}

std::vector<std::string> metric_names() {
  std::vector<std::string> names;
  names.reserve(kMetrics.size());
  for (const Metric& metric : kMetrics) names.emplace_back(metric.name);
  return names;
}

}  // namespace gradwood
