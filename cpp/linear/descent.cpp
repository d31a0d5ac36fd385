#include "linear/descent.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <type_traits>
#include <utility>

#include "core/random.h"
#include "metric/metric.h"

namespace gradwood {

Descent::Descent(const Encoder& encoder, const Targets& targets, const Objective& objective,
                 Scaling scaling, DescentParams params, DescentState state, Workers workers)
    : workers_(std::move(workers)),
      encoder_(encoder),
      targets_(targets),
      objective_(objective),
      scaling_(std::move(scaling)),
      params_(std::move(params)),
      state_(state),
      per_row_(1 / static_cast<double>(params_.batch_size)),
      gradient_(encoder, targets_, objective, workers_),
      order_(encoder.shape.rows) {
  check_targets(objective, targets, encoder.shape.rows);
  const size_t outputs = objective.outputs();
  const size_t terms = encoder.shape.terms;
  const size_t features = scaling_.scale.size();
  const size_t all = outputs * (terms + 1);
  if (state.base.size() != outputs || state.coefficients.size() != outputs * terms ||
      state.rule.velocity.size() != all || state.rule.squares.size() != all ||
      scaling_.deviation.size() != features || scaling_.centre.size() != features ||
      scaling_.unit.size() != outputs || scaling_.grad_unit.size() != outputs ||
      2 * features > terms || params_.batch_size == 0) {
    fail("the state does not match the table and the objective");
  }

  for (FeatureId id = 0; id < features; ++id) {
    if (!std::isnan(scaling_.centre[id])) centred_.push_back(id);
  }
  for (size_t output = 0; output < outputs; ++output) {
    const double unit = scaling_.unit[output];
    const double grad_unit = scaling_.grad_unit[output];
    for (size_t term = 0; term < terms; ++term) {
      const double scale = term < features ? scaling_.scale[term] : 1;
      const double share = term < features ? scaling_.deviation[term] / scale : 1;
      terms_.push_back(scale > 0 ? Term{scale / unit, unit / scale, per_row_ / grad_unit / scale,
                                        params_.reg_lambda * (unit / grad_unit) * share * share,
                                        params_.reg_alpha / grad_unit * share}
                                 : Term{});
    }
    for (const FeatureId id : centred_) {
      gradient_.never_list(output * terms + id);
      gradient_.never_list(output * terms + features + id);
    }
  }
  std::iota(order_.data(), order_.data() + order_.size(), 0);
}

double Descent::penalised(size_t index, double standard, double reach, size_t rows_seen) {
  Term& term = terms_[index];
  const auto rows = static_cast<int64_t>(rows_seen - std::exchange(term.rows_paid, rows_seen));
  const double pull = reach * static_cast<double>(rows) * per_row_;
  if (!lasso_.empty()) {
    Lasso& lasso = lasso_[index];
    const double unpenalised = standard + lasso.taken;
    lasso.allowance += pull * term.lasso;
    lasso.taken = std::max(-lasso.allowance, std::min(unpenalised, lasso.allowance));
    standard = unpenalised - lasso.taken;
  }
  return standard / (1 + pull * term.ridge);
}

template <class Update>
double Descent::reach(const Update& update, size_t index) const {
  if constexpr (std::is_same_v<Update, Momentum<double>>) {
    return lasting_velocity_;
  } else {
    return update.reach(state_.rule.squares[index]);
  }
}

// What to subtract. Under Nesterov's rule the function is kept at the look-ahead point.
template <class Update>
double Descent::descend(const Update& update, size_t index, double grad) {
  double& velocity = state_.rule.velocity[index];
  const double before = Update::kHasVelocity ? velocity : 0;
  const double change = update.step(grad, velocity, state_.rule.squares[index]);
  return Update::kHasVelocity ? change + params_.rule.lookahead * (velocity - before) : change;
}

// A coefficient after its step and its penalties. `grad` is summed over the batch.
template <class Update>
inline double Descent::moved(const Update& update, size_t index, double coefficient, double grad,
                             size_t rows_seen) {
  const Term term = terms_[index];
  if (term.to_user == 0) return coefficient;
  const double standard =
      coefficient * term.to_standard - descend(update, index, grad * term.per_grad);
  return penalised(index, standard, reach(update, index), rows_seen) * term.to_user;
}

// A centred feature is measured from its centre, where its missing values lie too. So a change of
// its slope also moves the missing values' coefficient, and the base by what this returns.
template <class Update>
double Descent::step_centred(const Update& update, size_t output, Span<const FeatureId> features,
                             size_t rows_seen) {
  double* const coefficients = state_.coefficients.data();
  const double of_base = gradient_.of_base(output);
  double shift = 0;
  for (const FeatureId id : features) {
    const size_t slope = output * encoder_.shape.terms + id;
    const size_t missing = slope + scaling_.scale.size();
    const double centre = scaling_.centre[id];
    const double of_missing = gradient_.take(missing);
    const double of_slope = gradient_.take(slope) - centre * (of_base - of_missing);
    const double before = coefficients[slope];
    double of_indicator = coefficients[missing] - centre * before;
    if (of_missing != 0 || of_indicator != 0)
      of_indicator = moved(update, missing, of_indicator, of_missing, rows_seen);
    coefficients[slope] = moved(update, slope, before, of_slope, rows_seen);
    coefficients[missing] = of_indicator + centre * coefficients[slope];
    shift += centre * (coefficients[slope] - before);
    terms_[missing].rows_paid = rows_seen;
  }
  return shift;
}

template <class Update>
void Descent::step(const Update& update, size_t rows_seen) {
  double* const coefficients = state_.coefficients.data();
  const Span<const TermId> touched = gradient_.touched();
  workers_.for_blocks(touched.size(), 512, 12, [&](Range range, size_t) {
    for (const TermId term : touched.slice(range.begin, range.size()))
      coefficients[term] = moved(update, term, coefficients[term], gradient_.take(term), rows_seen);
  });

  constexpr size_t kBlock = 128;
  shifts_.resize(ceil_div(centred_.size(), kBlock));
  for (size_t output = 0; output < state_.base.size(); ++output) {
    workers_.for_blocks(centred_.size(), kBlock, 40, [&](Range range, size_t) {
      shifts_[range.begin / kBlock] =
          step_centred(update, output, {&centred_[range.begin], range.size()}, rows_seen);
    });
    const double grad = gradient_.of_base(output) * per_row_ / scaling_.grad_unit[output];
    const double own = scaling_.unit[output] * descend(update, terms_.size() + output, grad);
    state_.base[output] -= std::accumulate(shifts_.begin(), shifts_.end(), own);
  }
}

void Descent::run_epoch(Span<const double> rates, uint64_t epoch, uint64_t steps) {
  const size_t rows = order_.size();
  const size_t size = params_.batch_size;
  if (rates.empty() || rates.size() != ceil_div(rows, size)) fail("each batch needs one rate");
  if (size < rows) shuffle_rows(params_.seed, epoch, order_);
  for (Watched& set : watched_) set.is_current = false;
  for (Term& term : terms_) term.rows_paid = 0;
  lasso_.assign(params_.reg_alpha > 0 ? terms_.size() : 0, {});

  if (steps > 0 && lasting_velocity_ == 0)
    lasting_velocity_ = rates[0] / (1 - params_.rule.momentum);
  const LinearFunction function{state_.base, state_.coefficients, targets_.offsets};
  for (size_t batch = 0; batch < rates.size(); ++batch) {
    const size_t end = std::min(rows, (batch + 1) * size);
    gradient_.add_up(function, {&order_[batch * size], end - batch * size});
    lasting_velocity_ = params_.rule.momentum * lasting_velocity_ + rates[batch];
    with_rule<double>({params_.rule, rates[batch], ++steps},
                      [&](auto update) { step(update, end); });
  }

  // The terms that were not in the last batch still owe some of their penalties.
  const double mean_rate =
      std::accumulate(rates.begin(), rates.end(), 0.0) / static_cast<double>(rates.size());
  with_rule<double>({params_.rule, mean_rate, steps}, [&](auto update) {
    for (size_t index = 0; index < terms_.size(); ++index) {
      const Term term = terms_[index];
      const double squares = state_.rule.squares[index];
      if (term.rows_paid == rows || term.to_user == 0 || (update.kHasSquares && squares == 0))
        continue;
      double& coefficient = state_.coefficients[index];
      coefficient = term.to_user *
                    penalised(index, coefficient * term.to_standard, reach(update, index), rows);
    }
  });
}

void Descent::watch(const Encoder& encoder, const Targets& targets) {
  check_targets(objective_, targets, encoder.shape.rows);
  if (encoder.shape.terms != encoder_.shape.terms) fail("the tables have different terms");
  watched_.push_back({encoder, targets, {}});
}

const Planes<double>& Descent::responses(size_t watched) {
  Watched& set = watched_.at(watched);
  if (set.is_current) return set.responses;
  set.responses = linear_responses({state_.base, state_.coefficients, set.targets.offsets},
                                   set.encoder, objective_.link(), workers_);
  set.is_current = true;
  return set.responses;
}

double Descent::score(size_t watched, const std::string& metric) {
  return gradwood::score(metric, objective_, watched_.at(watched).targets, responses(watched),
                         workers_);
}

}  // namespace gradwood
