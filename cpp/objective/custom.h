// A loss whose derivatives the caller computes.
#pragma once

#include <functional>
#include <utility>

#include "objective/objective.h"

namespace gradwood {

class CustomObjective final : public Objective {
 public:
  // Given the margins, returns unweighted gradients and hessians, output by output. They must stay
  // valid until the next call.
  using Derivatives = std::pair<Span<const double>, Span<const double>>;
  using Function = std::function<Derivatives(const Planes<double>&)>;

  // With classes, the margins mean what they do under the logistic or the softmax loss.
  CustomObjective(Function function, const LossSettings& given)
      : Objective(given), function_(std::move(function)) {}

  size_t outputs() const override {
    return settings.classes > 2 ? settings.classes : settings.columns;
  }

  Link link() const override {
    if (settings.classes == 0) return Link::kIdentity;
    return settings.classes > 2 ? Link::kSoftmax : Link::kLogit;
  }

  std::string metric() const override { return settings.classes == 0 ? "rmse" : "logloss"; }
  bool is_thread_safe() const override { return false; }
  void check(const Targets& /*targets*/) const override {}

  void differentiate(const Targets& targets, const Planes<double>& margins, const Workers& workers,
                     Gradients& gradients) const override {
    const Derivatives given = function_(margins);
    const size_t count = targets.rows();
    if (given.first.size() != count * outputs() || given.second.size() != count * outputs()) {
      fail("the objective must return one gradient and one hessian for each margin");
    }
    gradients.fill(targets.weights, workers, [&](Planes<GradPair>& pairs, Range rows, size_t) {
      for (size_t output = 0; output < pairs.outputs(); ++output) {
        for (size_t row = rows.begin; row < rows.end; ++row) {
          pairs[output][row] = {given.first[output * count + row],
                                given.second[output * count + row]};
        }
      }
    });
  }

 private:
  Function function_;
};

}  // namespace gradwood
