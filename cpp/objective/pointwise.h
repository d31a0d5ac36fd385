// Makes an Objective of a loss that looks at one label and one margin at a time, by adding the
// loops, weights, threads and outputs. squared_error.h shows what such a loss provides.
#pragma once

#include <type_traits>

#include "data/row_mean.h"
#include "objective/objective.h"
#include "simd/dispatch.h"

namespace gradwood {

template <class Loss>
Loss make_loss(const LossSettings& settings, size_t output) {
  if constexpr (std::is_default_constructible_v<Loss>) {
    return {};
  } else {
    return {settings, output};
  }
}

template <class Loss, class = void>
constexpr bool kHasCentre = false;
template <class Loss>
constexpr bool kHasCentre<Loss, std::void_t<decltype(&Loss::centre)>> = true;

template <class Loss>
class Pointwise final : public Objective {
 public:
  static constexpr const char* kName = Loss::kName;

  explicit Pointwise(const LossSettings& given) : Objective(given) {
    if (link() == Link::kSorted && given.columns > 1)
      fail("several quantiles need y of one column; train a model for each column");
  }

  size_t outputs() const override {
    return link() == Link::kSorted ? settings.quantiles.size() : settings.columns;
  }
  Link link() const override {
    const bool is_one_level = Loss::kLink == Link::kSorted && settings.quantiles.size() == 1;
    return is_one_level ? Link::kIdentity : Loss::kLink;
  }
  std::string metric() const override { return Loss::kMetric; }

  void check(const Targets& targets) const override {
    for (size_t column = 0; column < targets.columns; ++column) {
      check_labels(targets, column, "objective", kName, Loss::kLabelRule,
                   [](double label) { return Loss::accepts(label); });
    }
  }

  std::vector<double> best_constant(const Targets& targets, const Workers& workers) const override {
    std::vector<double> margins(outputs());
    for (size_t output = 0; output < margins.size(); ++output) {
      // Measured from one label, so that equal labels have exactly that mean.
      const double* labels = targets.labels_of(output);
      const double origin = workers.peers().gather<double>({labels, 1})[0];
      const double mean =
          origin + row_mean(targets, workers, [=](size_t row) { return labels[row] - origin; });
      if (link() == Link::kLog && mean == 0)
        fail("objective '", kName, "' needs a label above 0, but all the training labels are 0");
      margins[output] = margin_of(link(), mean);
    }
    return margins;
  }

  void differentiate(const Targets& targets, const Planes<double>& margins, const Workers& workers,
                     Gradients& gradients) const override {
    std::vector<double> typical;
    for (size_t output = 0; kHasCentre<Loss> && output < outputs(); ++output)
      typical.push_back(mean_distance(targets, output, margins[output], workers));
    gradients.fill(targets.weights, workers, [&](Planes<GradPair>& pairs, Range rows, size_t) {
      for (size_t output = 0; output < pairs.outputs(); ++output) {
        derive(targets, output, margins[output], rows, pairs[output] + rows.begin);
        if constexpr (kHasCentre<Loss>) {
          dispatch([rows, label = targets.labels_of(output), margin = margins[output],
                    pair = pairs[output], distance = typical[output]](auto) {
            for (size_t row = rows.begin; row < rows.end; ++row)
              pair[row].hess = nearness(label[row] - margin[row], distance);
          });
        }
      }
    });
  }

  bool is_row_by_row() const override { return outputs() == 1 && !kHasCentre<Loss>; }
  void derive(const Targets& targets, size_t output, const double* margins, Range rows,
              GradPair* out) const override {
    dispatch([out, loss = make_loss<Loss>(settings, output), count = rows.size(),
              label = targets.labels_of(output) + rows.begin, margin = margins + rows.begin](auto) {
      for (size_t i = 0; i < count; ++i) out[i] = loss.derivatives(label[i], margin[i]);
    });
  }

  bool fits_residuals() const override { return kHasCentre<Loss>; }
  Centre centre([[maybe_unused]] size_t output) const override {
    if constexpr (kHasCentre<Loss>) return make_loss<Loss>(settings, output).centre();
    return {};
  }

  void to_gradients(const Targets& rows, Planes<double>& margins) const override {
    for (size_t output = 0; output < margins.outputs(); ++output) {
      dispatch([loss = make_loss<Loss>(settings, output), count = rows.rows(),
                label = rows.labels_of(output), value = margins[output]](auto) {
        for (size_t i = 0; i < count; ++i) value[i] = loss.derivatives(label[i], value[i]).grad;
      });
    }
  }
};

}  // namespace gradwood
