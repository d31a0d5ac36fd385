// Scores of predictions. All are weighted, and each knows which direction is better.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/planes.h"
#include "core/workers.h"
#include "data/targets.h"
#include "model/link.h"

namespace gradwood {

struct Metric {
  enum class Needs : uint8_t { kOneOutput, kProbabilities, kScores };

  const char* name;
  Needs needs;
  bool higher_is_better;
  double (*score)(const Targets& targets, const Planes<double>& responses, const Workers& workers);
};

// Throws if there is no such metric, or if it cannot score the responses of this link.
const Metric& find_metric(const std::string& name, Link link);
std::vector<std::string> metric_names();

}  // namespace gradwood
