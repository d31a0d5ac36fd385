#include <memory>
#include <string>
#include <utility>

#include "bindings/bindings.h"
#include "grow/scan_probe.h"
#include "metric/metric.h"
#include "objective/custom.h"
#include "train/booster.h"

namespace gradwood {
namespace {

std::shared_ptr<Objective> custom_objective(py::function function, size_t classes) {
  using Arrays = std::pair<Array<double>, Array<double>>;
  auto call = [function = std::move(function),
               last = Arrays()](const Planes<double>& margins) mutable {
    const py::gil_scoped_acquire gil;
    last = function(to_array(margins)).cast<Arrays>();
    return CustomObjective::Derivatives{view(last.first), view(last.second)};
  };
  return std::make_shared<CustomObjective>(std::move(call), classes);
}

TreeParams tree_params(const py::dict& given) {
  const auto limit = [&](const char* name) {
    return given[name].cast<std::optional<size_t>>().value_or(kUnlimited);
  };
  const auto number = [&](const char* name) {
    return given[name].cast<std::optional<double>>().value_or(0);
  };
  TreeParams params;
  const auto method = given["tree_method"].cast<std::string>();
  if (method == "exact") params.method = Method::kExact;
  if (method == "approx") {
    const bool is_local = given["proposal"].cast<std::string>() == "local";
    params.method = is_local ? Method::kLocalProposal : Method::kGlobalProposal;
    params.sketch_eps = number("sketch_eps");
  }
  if (given.contains("_probe")) params.probe = given["_probe"].cast<ScanProbe*>();
  params.max_depth = limit("max_depth");
  params.max_leaves = limit("max_leaves");
  params.best_first = given["grow_policy"].cast<std::string>() == "lossguide";
  params.stops_early = given["pruning"].cast<std::string>() == "pre";
  params.leaf_penalty = number("leaf_penalty");
  params.reg_lambda = number("reg_lambda");
  params.reg_alpha = number("reg_alpha");
  params.max_delta_step = number("max_delta_step");
  params.min_child_weight = number("min_child_weight");
  params.min_samples_leaf = given["min_samples_leaf"].cast<int64_t>();
  params.subsample = number("subsample");
  params.colsample_bytree = number("colsample_bytree");
  params.colsample_bylevel = number("colsample_bylevel");
  params.colsample_bynode = number("colsample_bynode");
  return params;
}

std::unique_ptr<Booster> make_booster(const TrainingTable& table, const Borrowing<Targets>& targets,
                                      const Objective& objective, Forest start,
                                      const py::dict& given, uint64_t seed, size_t threads) {
  const TreeParams params = tree_params(given);
  const py::gil_scoped_release released;
  return std::make_unique<Booster>(table, targets.value, objective, std::move(start), params, seed,
                                   interruptible_workers(threads));
}

}  // namespace

void bind_training(py::module_& module) {
  module.def("objective_names", objective_names);
  module.def("metric_names", metric_names);
  module.def("higher_is_better", [](const std::string& name, Link link) {
    return find_metric(name, link).higher_is_better;
  });

  py::class_<Objective, std::shared_ptr<Objective>>(module, "Objective")
      .def_static("named",
                  [](const std::string& name, size_t classes) {
                    return std::shared_ptr<Objective>(make_objective(name, {classes}));
                  })
      .def_static("custom", custom_objective)
      .def_property_readonly("outputs", &Objective::outputs)
      .def_property_readonly("link", &Objective::link)
      .def_property_readonly("metric", &Objective::metric);

  py::class_<ScanProbe>(module, "ScanProbe")
      .def(py::init<>())
      .def_readwrite("bounds", &ScanProbe::bounds)
      .def_readwrite("prefetches", &ScanProbe::prefetches)
      .def_property_readonly("counts", [](const ScanProbe& probe) {
        return py::make_tuple(probe.offered.load(), probe.walked.load(), probe.evaluated.load());
      });

  py::class_<Booster>(module, "Booster")
      .def(py::init(&make_booster), py::keep_alive<1, 2>(), py::keep_alive<1, 3>(),
           py::keep_alive<1, 4>(), py::keep_alive<1, 6>())
      .def(
          "watch",
          [](Booster& booster, const Borrowing<Table>& table, const Borrowing<Targets>& targets) {
            booster.watch(table.value, targets.value);
          },
          py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), WithoutGil())
      .def("boost", &Booster::boost, WithoutGil())
      .def("score", &Booster::score, WithoutGil())
      .def("responses",
           [](Booster& booster, size_t watched) { return to_array(booster.responses(watched)); })
      .def_property_readonly("forest", &Booster::forest);
}

}  // namespace gradwood
