#include <memory>
#include <string>
#include <utility>

#include "bindings/bindings.h"
#include "grow/scan_probe.h"
#include "train/booster.h"
#include "train/random_forest.h"

namespace gradwood {
namespace {

TreeParams tree_params(const py::dict& given) {
  const auto limit = [&](const char* name) {
    return given[name].cast<std::optional<size_t>>().value_or(kUnlimited);
  };
  const auto number = [&](const char* name) {
    return given.contains(name) ? given[name].cast<std::optional<double>>().value_or(0) : 0;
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
  params.directions = given["_directions"].cast<std::vector<int8_t>>();
  params.interactions = given["_interactions"].cast<std::vector<std::vector<FeatureId>>>();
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

std::unique_ptr<RandomForest> make_forest(const TrainingTable& table,
                                          const Borrowing<Targets>& targets, size_t classes,
                                          const py::dict& given, size_t threads) {
  const ForestParams params{classes, given["bootstrap"].cast<bool>(), given["_votes"].cast<bool>(),
                            given["random_state"].cast<uint64_t>()};
  TreeParams tree = tree_params(given);
  const py::gil_scoped_release released;
  return std::make_unique<RandomForest>(table, targets.value, std::move(tree), params,
                                        interruptible_workers(threads));
}

}  // namespace

void bind_training(py::module_& module) {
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

  py::class_<RandomForest>(module, "RandomForest")
      .def(py::init(&make_forest), py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def("add_rounds", &RandomForest::add_rounds, WithoutGil())
      .def("mean", &RandomForest::mean, WithoutGil())
      .def("out_of_bag", [](const RandomForest& forest) { return to_array(forest.out_of_bag()); });
}

}  // namespace gradwood
