#include "metric/metric.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

#include "metric/classification.h"
#include "metric/curves.h"
#include "metric/queries.h"
#include "metric/regression.h"
#include "metric/survival.h"
#include "objective/cox.h"
#include "objective/deviance.h"
#include "objective/distribution.h"
#include "objective/robust.h"

namespace gradwood {
namespace {

enum class Needs : uint8_t {
  kNumbers,
  kPositives,
  kProbabilities,
  kScores,
  kQueries,
  kHazards,
  kDistributions,
  kOwnLoss
};

struct Metric {
  const char* name;
  Needs needs;
  bool higher_is_better;
  double (*score)(const Scored&);
};

double relative_loss(const Scored& scored);

template <bool kIsScaled>
double negative_log_likelihood(const Scored& scored) {
  const auto& family = dynamic_cast<const Distribution&>(scored.objective);
  const double factor =
      kIsScaled ? family.best_factor(scored.targets, scored.responses, scored.workers) : 1;
  return family.loss(scored.targets, scored.responses, factor, scored.workers);
}

constexpr bool kLower = false;
constexpr bool kHigher = true;

constexpr std::array kMetrics{
    Metric{"rmse", Needs::kNumbers, kLower, root_mean_squared_error},
    Metric{"mae", Needs::kNumbers, kLower, mean_absolute_error},
    Metric{"median_error", Needs::kNumbers, kLower, median_absolute_error},
    Metric{"mape", Needs::kNumbers, kLower, mean_absolute_percentage_error},
    Metric{"rmsle", Needs::kNumbers, kLower, root_mean_squared_log_error},
    Metric{"huber", Needs::kNumbers, kLower, mean_loss<Huber>},
    Metric{"quantile", Needs::kNumbers, kLower, mean_loss<Quantile>},
    Metric{"poisson", Needs::kPositives, kLower, mean_loss<Poisson>},
    Metric{"gamma", Needs::kPositives, kLower, mean_loss<Gamma>},
    Metric{"tweedie", Needs::kPositives, kLower, mean_loss<Tweedie>},
    Metric{"relative_loss", Needs::kOwnLoss, kLower, relative_loss},
    Metric{"logloss", Needs::kProbabilities, kLower, log_loss},
    Metric{"error", Needs::kProbabilities, kLower, error_rate},
    Metric{"f1", Needs::kProbabilities, kHigher, f1_score},
    Metric{"balanced_accuracy", Needs::kProbabilities, kHigher, balanced_accuracy},
    Metric{"auc", Needs::kScores, kHigher, area_under_roc},
    Metric{"average_precision", Needs::kScores, kHigher, average_precision},
    Metric{"ndcg", Needs::kQueries, kHigher, normalised_gain},
    Metric{"map", Needs::kQueries, kHigher, mean_average_precision},
    Metric{"cox", Needs::kHazards, kLower, partial_likelihood},
    Metric{"concordance", Needs::kHazards, kHigher, concordance},
    Metric{"nll", Needs::kDistributions, kLower, negative_log_likelihood<false>},
    Metric{"scaled_nll", Needs::kDistributions, kLower, negative_log_likelihood<true>},
};

// What the metric scores, if the objective does not predict that; else null.
const char* lacking(Needs needs, const Objective& objective) {
  const Link link = objective.link();
  const bool is_survival = objective.metric() == Cox::kName;
  if (needs == Needs::kHazards) return is_survival ? nullptr : "hazards";
  const bool has_spread = objective.metric() == Distribution::kMetric;
  if (needs == Needs::kDistributions) return has_spread ? nullptr : "distributions";
  if (is_survival || has_spread) return "one label for each output";
  if (needs == Needs::kOwnLoss && (link == Link::kSoftmax || objective.is_relative()))
    return "one number for each target";
  if (needs == Needs::kNumbers && link == Link::kSoftmax) return "one number a row";
  if (needs == Needs::kQueries && objective.outputs() > 1) return "one number a row";
  if (needs == Needs::kPositives && link != Link::kLog) return "means that are always positive";
  if (needs == Needs::kProbabilities && link != Link::kLogit && link != Link::kSoftmax)
    return "probabilities";
  return nullptr;
}

const Metric& find_metric(const std::string& name, const Objective& objective) {
  for (const Metric& metric : kMetrics) {
    const bool has_depth = metric.needs == Needs::kQueries;
    if ((has_depth ? name.substr(0, name.find('@')) : name) != metric.name) continue;
    if (const char* wanted = lacking(metric.needs, objective)) {
      fail("eval_metric '", name, "' scores ", wanted, ", which this objective does not predict; ",
           "use '", objective.metric(), "', or change the objective");
    }
    return metric;
  }
  fail("there is no metric '", name, "'");
}

// Each target's loss over that of its mean label, so that none counts for more by its units. A
// constant target counts as 0.
double relative_loss(const Scored& scored) {
  const Metric& own = find_metric(scored.objective.metric(), scored.objective);
  Planes<double> means(scored.responses.outputs(), scored.responses.rows());
  return scored.over_outputs([&](size_t output) {
    const auto loss_of = [&](const Planes<double>& responses) {
      return own.score({scored.targets, responses, scored.objective, scored.workers, own.name,
                        scored.depth, Range{output, output + 1}});
    };
    const double mean = scored.mean_of(output, [](double label, double) { return label; });
    const double spread =
        scored.mean_of(output, [=](double label, double) { return std::abs(label - mean); });
    if (spread <= 1e-14 * std::abs(mean)) return 0.0;
    std::fill_n(means[output], means.rows(), mean);
    return loss_of(scored.responses) / loss_of(means);
  });
}

}  // namespace

bool higher_is_better(const std::string& metric, const Objective& objective) {
  return find_metric(metric, objective).higher_is_better;
}

double score(const std::string& metric, const Objective& objective, const Targets& targets,
             const Planes<double>& responses, const Workers& workers) {
  const size_t at = metric.find('@');
  const size_t depth = at == std::string::npos ? SIZE_MAX : std::stoul(metric.substr(at + 1));
  return find_metric(metric, objective)
      .score({targets, responses, objective, workers, metric.c_str(), depth,
              Range{0, responses.outputs()}});
}

std::vector<std::string> metric_names() {
  std::vector<std::string> names;
  names.reserve(kMetrics.size());
  for (const Metric& metric : kMetrics) names.emplace_back(metric.name);
  return names;
}

}  // namespace gradwood
