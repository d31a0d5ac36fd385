#include <memory>
#include <string>
#include <utility>

#include "bindings/bindings.h"
#include "metric/metric.h"
#include "objective/custom.h"
#include "objective/distribution.h"
#include "objective/intercept.h"

namespace gradwood {
namespace {

std::unique_ptr<Objective> custom_objective(py::function function, const LossSettings& settings) {
  using Arrays = std::pair<Array<double>, Array<double>>;
  auto call = [function = std::move(function),
               last = Arrays()](const Planes<double>& margins) mutable {
    const py::gil_scoped_acquire gil;
    last = function(to_array(margins)).cast<Arrays>();
    return CustomObjective::Derivatives{view(last.first), view(last.second)};
  };
  return std::make_unique<CustomObjective>(std::move(call), settings);
}

Planes<double> to_planes(const Array<double>& by_output, size_t outputs, size_t rows) {
  if (view(by_output).size() != outputs * rows) fail("each output needs one value for each row");
  Planes<double> planes(outputs, rows);
  for (size_t output = 0; output < outputs; ++output)
    std::copy_n(by_output.data() + output * rows, rows, planes[output]);
  return planes;
}

Planes<double> to_planes(const Array<double>& by_output, const Objective& objective,
                         const Targets& targets) {
  check_targets(objective, targets, targets.rows());
  return to_planes(by_output, objective.outputs(), targets.rows());
}

// For each output and row, the gradient and the hessian.
Array<double> derivatives(const Objective& objective, const Borrowing<Targets>& targets,
                          const Array<double>& margins) {
  const size_t rows = targets.value.rows();
  Gradients gradients(objective.outputs(), rows);
  objective.differentiate(targets.value, to_planes(margins, objective, targets.value), Workers(1),
                          gradients);
  Array<double> all({objective.outputs(), rows, size_t{2}});
  double* next = all.mutable_data();
  for (size_t output = 0; output < objective.outputs(); ++output) {
    for (const GradPair pair : gradients[output].pairs) {
      *next++ = pair.grad;
      *next++ = pair.hess;
    }
  }
  return all;
}

double score_responses(const Objective& objective, const std::string& metric,
                       const Borrowing<Targets>& targets, const Array<double>& responses) {
  return score(metric, objective, targets.value, to_planes(responses, objective, targets.value),
               Workers(1));
}

Array<double> responses_of(Link link, const Array<double>& margins) {
  if (margins.ndim() != 2) fail("margins must have a row for each output");
  Planes<double> planes = to_planes(margins, static_cast<size_t>(margins.shape(0)),
                                    static_cast<size_t>(margins.shape(1)));
  respond(link, planes, {0, planes.rows()}, planes, 0);
  return to_array(planes);
}

std::vector<double> intercept(const Objective& objective, const Borrowing<Targets>& targets,
                              size_t threads) {
  check_targets(objective, targets.value, targets.value.rows());
  return fit_intercept(objective, targets.value, interruptible_workers(threads));
}

double best_spread_factor(const Objective& objective, const Borrowing<Targets>& targets,
                          const Array<double>& responses) {
  return dynamic_cast<const Distribution&>(objective).best_factor(
      targets.value, to_planes(responses, objective, targets.value), Workers(1));
}

}  // namespace

void bind_objective(py::module_& module) {
  module.def("objective_names", objective_names);
  module.def("respond", responses_of);
  module.def("metric_names", metric_names);
  module.def("higher_is_better", higher_is_better);
  py::class_<LossSettings>(module, "LossSettings")
      .def(py::init<size_t, size_t, std::vector<double>, std::vector<double>, double, double>())
      .def_readwrite("keeps_spread_level", &LossSettings::keeps_spread_level);
  py::class_<Objective>(module, "Objective")
      .def_static("named", make_objective)
      .def_static("custom", custom_objective)
      .def_property_readonly("outputs", &Objective::outputs)
      .def_property_readonly("link", &Objective::link)
      .def_property_readonly("metric", &Objective::metric)
      .def("check",
           [](const Objective& objective, const Borrowing<Targets>& targets) {
             check_targets(objective, targets.value, targets.value.rows());
           })
      .def("derivatives", derivatives)
      .def("score", score_responses)
      .def("best_spread_factor", best_spread_factor)
      .def("intercept", intercept, WithoutGil());
}

}  // namespace gradwood
