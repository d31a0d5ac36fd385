// Scores of predictions. All are weighted, and each knows which direction is better.
#pragma once

#include <string>
#include <vector>

#include "objective/objective.h"

namespace gradwood {

// Both throw if there is no such metric, or if it cannot score this objective's responses. A metric
// of queries may name a depth, as in "ndcg@10".
bool higher_is_better(const std::string& metric, const Objective& objective);
double score(const std::string& metric, const Objective& objective, const Targets& targets,
             const Planes<double>& responses, const Workers& workers);

std::vector<std::string> metric_names();

}  // namespace gradwood
