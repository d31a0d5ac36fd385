// Cox's partial likelihood of proportional hazards, with Breslow's rule for tied times. The labels
// are a time and whether the event happened then, and the response is the hazard ratio.
#pragma once

#include "objective/objective.h"

namespace gradwood {

class Cox final : public Objective {
 public:
  static constexpr const char* kName = "cox";

  using Objective::Objective;

  Link link() const override { return Link::kLog; }
  std::string metric() const override { return kName; }
  bool is_relative() const override { return true; }
  void check(const Targets& targets) const override;
  void differentiate(const Targets& targets, const Planes<double>& margins, const Workers& workers,
                     Gradients& gradients) const override;
};

// For each time, the weighted hazards of the rows that last at least until then.
std::vector<double> hazards_at_risk(const Targets& targets, const double* hazards);

}  // namespace gradwood
