#include <pybind11/native_enum.h>

#include "bindings/bindings.h"
#include "core/random.h"
#include "optim/schedule.h"
#include "optim/step.h"

namespace gradwood {
namespace {

// Ctrl-C waits for the step, which would else be left half taken.
template <class T>
void step(const Rule& rule, double rate, uint64_t count, Writable<T> weights, const Array<T>& grads,
          Writable<T> velocity, Writable<T> squares, size_t threads) {
  const Span<T> changed = in_place(weights);
  const RuleState<T> state{in_place(velocity), in_place(squares)};
  const Span<const T> given = view(grads);
  const py::gil_scoped_release released;
  take_step(rule, rate, count, changed, given, state, Workers(threads));
}

template <class T>
void bind_step(py::class_<Rule>& rule) {
  using namespace py::literals;
  rule.def("step", step<T>, "rate"_a, "count"_a, "weights"_a.noconvert(), "grads"_a,
           "velocity"_a.noconvert(), "squares"_a.noconvert(), "threads"_a);
}

// Whether it has a velocity, and squares.
std::pair<bool, bool> kept_by(const Rule& rule) {
  std::pair<bool, bool> kept;
  with_rule<double>({rule, 0, 1},
                    [&](auto update) { kept = {update.kHasVelocity, update.kHasSquares}; });
  return kept;
}

Array<double> rates(const Schedule& schedule, uint64_t first, py::ssize_t count) {
  Array<double> all(count);
  std::generate_n(all.mutable_data(), count, [&] { return schedule.at(first++); });
  return all;
}

Writable<RowId> shuffled(py::ssize_t rows, uint64_t seed, uint64_t epoch) {
  Writable<RowId> order(rows);
  shuffle_rows(seed, epoch, in_place(order));
  return order;
}

}  // namespace

void bind_optim(py::module_& module) {
  py::class_<Rule> rule(module, "Rule");
  rule.def(py::init<std::string, double, double, double, bool, double>());
  rule.def_readonly("lookahead", &Rule::lookahead);
  rule.def_property_readonly("keeps", kept_by);
  bind_step<double>(rule);
  bind_step<float>(rule);

  py::native_enum<Decay>(module, "Decay", "enum.Enum")
      .value("NONE", Decay::kNone)
      .value("STEP", Decay::kStep)
      .value("INVERSE_TIME", Decay::kInverseTime)
      .value("COSINE", Decay::kCosine)
      .finalize();
  py::class_<Schedule>(module, "Schedule")
      .def(py::init<Decay, double, uint64_t, uint64_t, double>())
      .def("at", &Schedule::at)
      .def("rates", rates);
  module.def("shuffled", shuffled);
}

}  // namespace gradwood
