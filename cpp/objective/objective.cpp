// The list of built-in losses.
#include "objective/objective.h"

#include <array>

#include "objective/logistic.h"
#include "objective/pointwise.h"
#include "objective/softmax.h"
#include "objective/squared_error.h"

namespace gradwood {
namespace {

struct Entry {
  const char* name;
  std::unique_ptr<Objective> (*make)(const ObjectiveSettings&);
};

template <class T>
constexpr Entry entry() {
  return {T::kName, [](const ObjectiveSettings& settings) -> std::unique_ptr<Objective> {
            return std::make_unique<T>(settings);
          }};
}

constexpr std::array kObjectives{
    entry<Pointwise<SquaredError>>(),
    entry<Pointwise<Logistic>>(),
    entry<Softmax>(),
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
  objective.check(targets);
}

std::unique_ptr<Objective> make_objective(const std::string& name,
                                          const ObjectiveSettings& settings) {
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
