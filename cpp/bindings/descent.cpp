#include "linear/descent.h"

#include <memory>
#include <utility>

#include "bindings/bindings.h"
#include "linear/leaf_encoder.h"
#include "linear/moments.h"
#include "metric/metric.h"

namespace gradwood {
namespace {

using Numbers = Writable<double>;

std::unique_ptr<Descent> make_descent(const Encoder& encoder, const Borrowing<Targets>& targets,
                                      const Objective& objective, Numbers base,
                                      Numbers coefficients, Numbers velocity, Numbers squares,
                                      Scaling scaling, const DescentParams& params,
                                      size_t threads) {
  const DescentState state{
      in_place(base), in_place(coefficients), {in_place(velocity), in_place(squares)}};
  return std::make_unique<Descent>(encoder, targets.value, objective, std::move(scaling), params,
                                   state, interruptible_workers(threads));
}

Array<double> moments(const TableEncoder& encoder, const std::optional<Array<double>>& weights,
                      size_t threads) {
  const Span<const double> given = view(weights);
  if (weights && given.size() != encoder.shape.rows) fail("each row needs one weight");
  Moments all;
  {
    const py::gil_scoped_release released;
    all = measure_moments(encoder, given, interruptible_workers(threads));
  }
  Array<double> array({size_t{4}, all.mean.size()});
  double* next = array.mutable_data();
  for (const auto* part : {&all.weight, &all.nonzero_weight, &all.mean, &all.variance})
    next = std::copy(part->begin(), part->end(), next);
  return array;
}

double linear_loss(const Encoder& encoder, const Borrowing<Targets>& targets,
                   const Objective& objective, const Array<double>& base,
                   const Array<double>& coefficients, size_t threads) {
  const LinearFunction function{view(base), view(coefficients), targets.value.offsets};
  const py::gil_scoped_release released;
  const Workers workers = interruptible_workers(threads);
  return score(objective.metric(), objective, targets.value,
               linear_responses(function, encoder, objective.link(), workers), workers);
}

void bind_encoders(py::module_& module) {
  py::class_<Encoder>(module, "Encoder").def_property_readonly("terms", [](const Encoder& encoder) {
    return encoder.shape.terms;
  });
  py::class_<TableEncoder, Encoder>(module, "TableEncoder")
      .def(py::init([](const Borrowing<Table>& table, const Terms& terms) {
             return std::make_unique<TableEncoder>(table.value, terms);
           }),
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def("moments", moments);
  py::class_<LeafEncoder, Encoder>(module, "LeafEncoder")
      .def(py::init([](const Forest& forest, Writable<NodeId> leaves) {
             return std::make_unique<LeafEncoder>(forest, leaves.shape(0), in_place(leaves));
           }),
           py::arg(), py::arg().noconvert(), py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def("plus",
           [](const LeafEncoder& encoder, const Array<double>& base,
              const Array<double>& coefficients, const std::vector<int8_t>& directions) {
             return encoder.plus(view(base), view(coefficients), directions);
           })
      .def(
          "hold_monotone",
          [](const LeafEncoder& encoder, Numbers coefficients,
             const std::vector<int8_t>& directions) {
            encoder.hold_monotone(in_place(coefficients), directions);
          },
          py::arg().noconvert(), py::arg());
}

}  // namespace

void bind_descent(py::module_& module) {
  bind_encoders(module);
  module.def("linear_loss", linear_loss);
  using Doubles = std::vector<double>;
  py::class_<Scaling>(module, "Scaling")
      .def(py::init<Doubles, Doubles, Doubles, Doubles, Doubles>());
  py::class_<DescentParams>(module, "DescentParams")
      .def(py::init<Rule, size_t, double, double, uint64_t>());

  const py::arg any;
  const py::arg same = py::arg().noconvert();
  py::class_<Descent>(module, "Descent")
      .def(py::init(&make_descent), any, any, any, same, same, same, same, any, any, any,
           py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), py::keep_alive<1, 4>(),
           py::keep_alive<1, 5>(), py::keep_alive<1, 6>(), py::keep_alive<1, 7>(),
           py::keep_alive<1, 8>())
      .def("run_epoch",
           [](Descent& descent, const Array<double>& rates, uint64_t epoch, uint64_t steps) {
             const Span<const double> given = view(rates);
             const py::gil_scoped_release released;
             descent.run_epoch(given, epoch, steps);
           })
      .def(
          "watch",
          [](Descent& descent, const Encoder& encoder, const Borrowing<Targets>& targets) {
            descent.watch(encoder, targets.value);
          },
          py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def("score", &Descent::score, WithoutGil())
      .def("responses",
           [](Descent& descent, size_t watched) { return to_array(descent.responses(watched)); });
}

}  // namespace gradwood
