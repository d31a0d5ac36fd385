// A loss as the trainers see it. Most are a small value made into an Objective by pointwise.h.
#pragma once

#include <cstddef>
#include <limits>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "core/error.h"
#include "core/planes.h"
#include "core/workers.h"
#include "data/targets.h"
#include "model/link.h"
#include "objective/gradients.h"
#include "objective/residuals.h"

namespace gradwood {

// What a loss, or a metric, needs to know besides the targets.
struct LossSettings {
  size_t classes = 0;
  size_t columns = 1;                   // of the labels
  std::vector<double> quantiles;        // ascending
  std::vector<double> huber_deltas{1};  // one for all the columns, or one for each
  double tweedie_power = 1.5;
  double large_mean = std::numeric_limits<double>::infinity();  // for gamma; see deviance.h
  bool keeps_spread_level = false;                              // see distribution.h
};

class Objective {
 public:
  explicit Objective(LossSettings given) : settings(std::move(given)) {}
  virtual ~Objective() = default;

  virtual size_t outputs() const { return 1; }
  virtual Link link() const = 0;

  // The metric that follows this loss.
  virtual std::string metric() const = 0;

  // Throws if a label lies outside the loss's range.
  virtual void check(const Targets& targets) const = 0;

  // The constant margins of least loss, offsets aside, where a formula gives them; else empty.
  virtual std::vector<double> best_constant(const Targets& /*targets*/,
                                            const Workers& /*workers*/) const {
    return {};
  }

  // Whether only the differences between margins matter, so that training starts from 0.
  virtual bool is_relative() const { return false; }

  // Whether the gradients stay the same when a constant is added to an output's margins.
  virtual bool ignores_level(size_t /*output*/) const { return false; }

  // Whether several boosters may use it at once.
  virtual bool is_thread_safe() const { return true; }

  virtual void differentiate(const Targets& targets, const Planes<double>& margins,
                             const Workers& workers, Gradients& gradients) const = 0;

  // A loss of one output whose derivatives depend on one row alone can give them for any rows,
  // without their weights.
  virtual bool is_row_by_row() const { return false; }
  virtual void derive(const Targets& /*targets*/, size_t /*output*/, const double* /*margins*/,
                      Range /*rows*/, GradPair* /*out*/) const {}

  // A loss whose hessian is no guide steps to the centre of a set of residuals instead.
  virtual bool fits_residuals() const { return false; }
  virtual Centre centre(size_t /*output*/) const { return {}; }

  // Replaces some rows' margins by their unweighted gradients, for first-order training.
  virtual void to_gradients(const Targets& /*rows*/, Planes<double>& /*margins*/) const {
    fail("this objective compares rows with one another, so it cannot be trained in batches");
  }

  const LossSettings settings;
};

// Throws unless the targets are of so many rows, and suit the objective.
void check_targets(const Objective& objective, const Targets& targets, size_t rows);

std::unique_ptr<Objective> make_objective(const std::string& name, const LossSettings& settings);
std::vector<std::string> objective_names();

// Throws unless accepts(label) holds on every row of a column. `rule` completes "needs labels".
template <class Accepts>
void check_labels(const Targets& targets, size_t column, const char* user, const char* name,
                  const char* rule, const Accepts& accepts) {
  const double* labels = targets.labels_of(column);
  size_t count = 0;
  size_t first = 0;
  for (size_t row = targets.rows(); row-- > 0;) {
    if (accepts(labels[row])) continue;
    ++count;
    first = row;
  }
  if (count == 0) return;
  const std::string in_column = targets.columns == 1 ? "" : ", " + std::to_string(column);
  fail(user, " '", name, "' needs labels ", rule, ", but y[", targets.source_row(first), in_column,
       "] is ", labels[first], " (", count, count == 1 ? " such row)" : " such rows)");
}

}  // namespace gradwood
