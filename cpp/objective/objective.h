// A loss as the trainers see it. Most are a small value made into an Objective by pointwise.h.
#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <vector>

#include "core/error.h"
#include "core/planes.h"
#include "core/workers.h"
#include "data/targets.h"
#include "model/link.h"
#include "objective/gradients.h"

namespace gradwood {

class Objective {
 public:
  virtual ~Objective() = default;

  virtual size_t outputs() const { return 1; }
  virtual Link link() const = 0;

  // The metric that follows this loss.
  virtual std::string metric() const = 0;

  // Throws if a label lies outside the loss's range.
  virtual void check(const Targets& targets) const = 0;

  // The constant margins of least loss where a formula gives them, offsets aside; else empty.
  virtual std::vector<double> best_constant(const Targets& targets,
                                            const Workers& workers) const = 0;

  virtual void differentiate(const Targets& targets, const Planes<double>& margins,
                             const Workers& workers, Gradients& gradients) const = 0;

  // Replaces some rows' margins by their unweighted gradients, for first-order training.
  virtual void to_gradients(Span<const double> /*labels*/, Planes<double>& /*margins*/) const {
    fail("this objective cannot be trained in batches of rows");
  }
};

// Throws unless the targets are of so many rows, and suit the objective.
void check_targets(const Objective& objective, const Targets& targets, size_t rows);

struct ObjectiveSettings {
  size_t classes = 0;
};

std::unique_ptr<Objective> make_objective(const std::string& name,
                                          const ObjectiveSettings& settings);
std::vector<std::string> objective_names();

// Throws unless accepts(label) holds on every row. `rule` completes "needs labels".
template <class Accepts>
void check_labels(const Targets& targets, const char* objective, const char* rule,
                  const Accepts& accepts) {
  size_t count = 0;
  size_t first = 0;
  for (size_t row = targets.rows(); row-- > 0;) {
    if (accepts(targets.labels[row])) continue;
    ++count;
    first = row;
  }
  if (count == 0) return;
  fail("objective '", objective, "' needs labels ", rule, ", but y[", targets.source_row(first),
       "] is ", targets.labels[first], " (", count, count == 1 ? " such row)" : " such rows)");
}

}  // namespace gradwood
