// Fits a linear function by a first-order rule, an epoch at a time. It trains linear models, and
// refits a forest's leaves.
//
// The coefficients stay in the user's units, so rows are never standardised. Each gradient is
// converted to standard units instead, and each step back.
//
// A centred feature takes every step. Any other term takes only those whose batch has it, and then
// pays the penalties for all the rows since its last. Penalties are proximal, so no size of them is
// unstable. L1 is charged against the whole epoch's steps so far (Tsuruoka and others, 2009): the
// batches' noise cancels over an epoch, and a coefficient that should be zero ends at exactly that.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <vector>

#include "linear/batch_gradient.h"
#include "optim/step.h"

namespace gradwood {

// For each feature. The terms after the features' slopes are indicators, which need none of this.
struct Scaling {
  std::vector<double> scale;      // a typical value, which sizes the steps; 0 to leave it alone
  std::vector<double> deviation;  // the penalties are on the slope times this
  std::vector<double> centre;     // NaN for a feature that is not centred

  // For each output: a typical size of its margin, and of a row's gradient.
  std::vector<double> unit;
  std::vector<double> grad_unit;
};

struct DescentParams {
  Rule rule;
  size_t batch_size = 1;
  double reg_lambda = 0;
  double reg_alpha = 0;
  uint64_t seed = 0;
};

// The caller's memory, which is updated in place. The rule's state has the bases' after the terms'.
struct DescentState {
  Span<double> base;
  Span<double> coefficients;
  RuleState<double> rule;
};

// The encoders, targets, objective and state must outlive it. Weights should have a mean of 1.
class Descent {
 public:
  Descent(const Encoder& encoder, const Targets& targets, const Objective& objective,
          Scaling scaling, DescentParams params, DescentState state, Workers workers);

  // Takes one step for each rate. `epoch` and `steps` count those that came before.
  void run_epoch(Span<const double> rates, uint64_t epoch, uint64_t steps);

  // Adds a set to score.
  void watch(const Encoder& encoder, const Targets& targets);
  const Planes<double>& responses(size_t watched);
  double score(size_t watched, const std::string& metric);

 private:
  struct Term {
    double to_standard = 0;  // multiplies the coefficient
    double to_user = 0;
    double per_grad = 0;  // turns a batch's sum into the standard gradient
    double ridge = 0;     // the penalties, in standard units
    double lasso = 0;
    size_t rows_paid = 0;  // of this epoch
  };
  struct Lasso {
    double allowance = 0;  // the most that this epoch's penalty could have taken
    double taken = 0;
  };
  struct Watched {
    const Encoder& encoder;
    Targets targets;
    Planes<double> responses;
    bool is_current = false;
  };

  template <class Update>
  double step_centred(const Update& update, size_t output, Span<const FeatureId> features,
                      size_t rows_seen);
  template <class Update>
  void step(const Update& update, size_t rows_seen);
  template <class Update>
  double descend(const Update& update, size_t index, double grad);
  template <class Update>
  double moved(const Update& update, size_t index, double coefficient, double grad,
               size_t rows_seen);
  template <class Update>
  double reach(const Update& update, size_t index) const;
  double penalised(size_t index, double standard, double reach, size_t rows_seen);

  const Workers workers_;
  const Encoder& encoder_;
  const Targets targets_;
  const Objective& objective_;
  const Scaling scaling_;
  const DescentParams params_;
  const DescentState state_;
  const double per_row_;         // a row's share of a batch
  double lasting_velocity_ = 0;  // what momentum would have made of a constant gradient of 1
  BatchGradient gradient_;
  std::vector<FeatureId> centred_;
  std::vector<double> shifts_;  // of the base, by each block of those
  std::vector<Term> terms_;
  std::vector<Lasso> lasso_;
  Buffer<RowId> order_;
  std::deque<Watched> watched_;
};

}  // namespace gradwood
