// The list of built-in losses.
#include "objective/objective.h"

#include <array>

#include "objective/cox.h"
#include "objective/deviance.h"
#include "objective/distribution.h"
#include "objective/logistic.h"
#include "objective/pointwise.h"
#include "objective/ranking.h"
#include "objective/robust.h"
#include "objective/softmax.h"
#include "objective/squared_error.h"

namespace gradwood {
namespace {

struct Entry {
  const char* name;
  std::unique_ptr<Objective> (*make)(const LossSettings&);
};

template <class T>
constexpr Entry entry() {
  return {T::kName, [](const LossSettings& settings) -> std::unique_ptr<Objective> {
            return std::make_unique<T>(settings);
          }};
}

constexpr std::array kObjectives{
    entry<Pointwise<SquaredError>>(),
    entry<Pointwise<Logistic>>(),
    entry<Softmax>(),
    entry<Pointwise<AbsoluteError>>(),
    entry<Pointwise<Huber>>(),
    entry<Pointwise<Quantile>>(),
    entry<Pointwise<Poisson>>(),
    entry<Pointwise<Gamma>>(),
    entry<Pointwise<Tweedie>>(),
    entry<DistributionOf<Normal>>(),
    entry<DistributionOf<LogNormal>>(),
    entry<DistributionOf<NegativeBinomial>>(),
    entry<DistributionOf<FailureTime>>(),
    entry<Cox>(),
    entry<LambdaRank>(),
    entry<Pairwise>(),
};

}  // namespace

void check_targets(const Objective& objective, const Targets& targets, size_t rows) {
  if (targets.rows() != rows || (!targets.weights.empty() && targets.weights.size() != rows)) {
    fail("there must be one label and one weight for each of the ", rows, " rows");
  }
  if (!targets.offsets.empty() && targets.offsets.size() != rows * objective.outputs()) {
    fail("offset has ", targets.offsets.size() / rows, " values a row, but the objective has ",
         objective.outputs(), " outputs; give one for each");
  }
  if (targets.columns != objective.settings.columns) {
    fail("y has ", targets.columns, " columns, but the model is for ", objective.settings.columns);
  }
  objective.check(targets);
}

std::unique_ptr<Objective> make_objective(const std::string& name, const LossSettings& settings) {
  for (const Entry& objective : kObjectives) {
    if (name == objective.name) return objective.make(settings);
  }
  fail("there is no objective '", name, "'");
}

std::vector<std::string> objective_names() {
  std::vector<std::string> names;
  names.reserve(kObjectives.size());
  for (const Entry& objective : kObjectives) names.emplace_back(objective.name);
  return names;
}

}  // namespace gradwood
