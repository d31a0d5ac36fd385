// −ln p[y], with p = softmax(m): one margin for each class.
#pragma once

#include "data/row_mean.h"
#include "objective/objective.h"
#include "simd/dispatch.h"

namespace gradwood {

class Softmax final : public Objective {
 public:
  static constexpr const char* kName = "softmax";

  explicit Softmax(const LossSettings& given) : Objective(given) {
    if (given.columns > 1)
      fail("objective 'softmax' needs y of one column; for several labels a row, use 'logistic'");
    if (outputs() < 2) fail("objective 'softmax' needs at least 2 classes, but y has ", outputs());
  }

  size_t outputs() const override { return settings.classes; }
  Link link() const override { return Link::kSoftmax; }
  std::string metric() const override { return "logloss"; }

  void check(const Targets& targets) const override {
    check_labels(targets, 0, "objective", kName, "among its classes", [this](double label) {
      return label >= 0 && label < static_cast<double>(outputs());
    });
  }

  std::vector<double> best_constant(const Targets& targets, const Workers& workers) const override {
    std::vector<double> margins(outputs());
    for (size_t output = 0; output < outputs(); ++output) {
      const auto is_member = [labels = targets.labels, code = static_cast<double>(output)](
                                 size_t row) { return labels[row] == code ? 1.0 : 0.0; };
      margins[output] = margin_of(Link::kSoftmax, row_mean(targets, workers, is_member));
    }
    return margins;
  }

  void differentiate(const Targets& targets, const Planes<double>& margins, const Workers& workers,
                     Gradients& gradients) const override {
    auto tiles = workers.each([&] { return Planes<double>(outputs(), Gradients::kBlockRows); });
    gradients.fill(targets.weights, workers,
                   [&](Planes<GradPair>& pairs, Range rows, size_t worker) {
                     respond(Link::kSoftmax, margins, rows, tiles[worker], 0);
                     for (size_t output = 0; output < outputs(); ++output) {
                       dispatch([&](auto) {
                         const double* label = targets.labels.data() + rows.begin;
                         const double* p = tiles[worker][output];
                         GradPair* pair = pairs[output] + rows.begin;
                         for (size_t i = 0; i < rows.size(); ++i) {
                           // Twice the diagonal of the hessian, since all the classes step at once.
                           pair[i] = {p[i] - (label[i] == static_cast<double>(output) ? 1.0 : 0.0),
                                      floored_hess(2 * p[i] * (1 - p[i]))};
                         }
                       });
                     }
                   });
  }

  void to_gradients(const Targets& rows, Planes<double>& margins) const override {
    const Span<const double> labels = rows.labels;
    respond(Link::kSoftmax, margins, {0, labels.size()}, margins, 0);
    for (size_t i = 0; i < labels.size(); ++i) margins[static_cast<size_t>(labels[i])][i] -= 1;
  }
};

}  // namespace gradwood
