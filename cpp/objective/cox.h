// Cox's partial likelihood of proportional hazards, with Breslow's rule for tied times. The labels
// are a time and whether the event happened then, and the response is the hazard ratio.
#pragma once

#include <algorithm>

#include "objective/objective.h"
#include "simd/elementary.h"

namespace gradwood {

// For each time, the weighted hazards of the rows that last at least until then.
inline std::vector<double> hazards_at_risk(const Targets& targets, const double* hazards) {
  std::vector<double> at_risk(targets.runs.size());
  double sum = 0;
  for (size_t time = at_risk.size(); time-- > 0;) {
    for (const RowId row : targets.runs[time]) sum += targets.weight(row) * hazards[row];
    at_risk[time] = sum;
  }
  return at_risk;
}

class Cox final : public Objective {
 public:
  static constexpr const char* kName = "cox";

  using Objective::Objective;

  Link link() const override { return Link::kLog; }
  std::string metric() const override { return kName; }
  bool is_relative() const override { return true; }

  void check(const Targets& targets) const override {
    if (targets.columns != 2 || targets.runs.size() == 0)
      fail("objective 'cox' needs y of two columns: the time, and 1 for an event or 0 if censored");
    check_labels(targets, 1, "objective", kName, "of 0 or 1 in the second column, for the event",
                 [](double event) { return event == 0 || event == 1; });
    const double* events = targets.labels_of(1);
    if (std::find(events, events + targets.rows(), 1) == events + targets.rows())
      fail("objective 'cox' needs at least one event, but all ", targets.rows(),
           " rows are censored");
  }

  void differentiate(const Targets& targets, const Planes<double>& margins, const Workers& workers,
                     Gradients& gradients) const override {
    const double* margin = margins[0];
    const double highest = *std::max_element(margin, margin + targets.rows());
    std::vector<double> hazards(targets.rows());
    for (size_t row = 0; row < hazards.size(); ++row)
      hazards[row] = exponential(std::max(margin[row] - highest, -300.0));
    const std::vector<double> at_risk = hazards_at_risk(targets, hazards.data());

    const double* events = targets.labels_of(1);
    GradPair* pairs = gradients.pairs(0);
    double baseline = 0;  // the cumulative hazard
    double squares = 0;
    for (size_t time = 0; time < at_risk.size(); ++time) {
      double happened = 0;
      for (const RowId row : targets.runs[time]) happened += targets.weight(row) * events[row];
      baseline += happened / at_risk[time];
      squares += happened / at_risk[time] / at_risk[time];
      for (const RowId row : targets.runs[time]) {
        const double expected = hazards[row] * baseline;
        const double own = targets.weight(row) * hazards[row] * hazards[row] * squares;
        pairs[row] = {expected - events[row], floored_hess(expected - own)};
      }
    }
    gradients.finish(targets.weights, workers);
  }
};

}  // namespace gradwood
