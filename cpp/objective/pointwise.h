// Makes an Objective of a loss that looks at one label and one margin at a time, by adding the
// loops, weights and threads. squared_error.h shows what such a loss provides.
#pragma once

#include "data/row_mean.h"
#include "objective/objective.h"
#include "simd/dispatch.h"

namespace gradwood {

template <class Loss>
class Pointwise final : public Objective {
 public:
  static constexpr const char* kName = Loss::kName;

  explicit Pointwise(const ObjectiveSettings& /*settings*/) {}

  Link link() const override { return Loss::kLink; }
  std::string metric() const override { return Loss::kMetric; }

  void check(const Targets& targets) const override {
    check_labels(targets, kName, Loss::kLabelRule,
                 [](double label) { return Loss::accepts(label); });
  }

  std::vector<double> best_constant(const Targets& targets, const Workers& workers) const override {
    // Measured from one label, so that equal labels have exactly that mean.
    const double* labels = targets.labels.data();
    const double origin = labels[0];
    const double shift =
        row_mean(targets, workers, [=](size_t row) { return labels[row] - origin; });
    return {margin_of(Loss::kLink, origin + shift)};
  }

  void differentiate(const Targets& targets, const Planes<double>& margins, const Workers& workers,
                     Gradients& gradients) const override {
    gradients.fill(targets.weights, workers, [&](Planes<GradPair>& pairs, Range rows, size_t) {
      dispatch([&](auto) {
        const Loss loss = loss_;
        const double* label = targets.labels.data();
        const double* margin = margins[0];
        GradPair* pair = pairs[0];
        for (size_t row = rows.begin; row < rows.end; ++row) {
          pair[row] = loss.derivatives(label[row], margin[row]);
        }
      });
    });
  }

  void to_gradients(Span<const double> labels, Planes<double>& margins) const override {
    dispatch([labels, loss = loss_, value = margins[0]](auto) {
      for (size_t i = 0; i < labels.size(); ++i)
        value[i] = loss.derivatives(labels[i], value[i]).grad;
    });
  }

 private:
  Loss loss_;
};

}  // namespace gradwood
