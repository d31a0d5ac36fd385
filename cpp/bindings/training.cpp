#include <memory>
#include <string>
#include <utility>

#include "bindings/bindings.h"
#include "grow/finders.h"
#include "grow/scan_probe.h"
#include "train/mixture.h"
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
  params.tree_method = given["tree_method"].cast<std::string>();
  if (params.tree_method == "approx") {
    params.is_proposal_local = given["proposal"].cast<std::string>() == "local";
    params.sketch_eps = number("sketch_eps");
  }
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
  const auto if_given = [&](const char* name, auto& field) {
    if (given.contains(name)) field = given[name].cast<std::decay_t<decltype(field)>>();
  };
  if_given("_probe", params.probe);
  if_given("_symmetric", params.is_symmetric);
  if_given("_random_cuts", params.random_cuts);
  if_given("_smoothing", params.smoothing);
  if_given("_most_listed", params.most_listed);
  if_given("_left_to_right", params.is_left_to_right);
  if_given("_light_level", params.light_level);
  if_given("_one_hot_below", params.one_hot_below);
  if_given("_parallel_trees", params.parallel_trees);
  if_given("balance_totals", params.balances_totals);
  if_given("_tolerates_rounding", params.tolerates_rounding);
  if_given("_explains_as_xgboost", params.explains_as_xgboost);
  std::vector<std::pair<size_t, size_t>> users;
  if_given("_feature_outputs", users);
  for (const auto& [first, end] : users) params.feature_outputs.push_back({first, end});
  params.subsample = number("subsample");
  params.colsample_bytree = number("colsample_bytree");
  params.colsample_bylevel = number("colsample_bylevel");
  params.colsample_bynode = number("colsample_bynode");
  return params;
}

const Table* table_of(const Borrowing<Table>* table) {
  return table == nullptr ? nullptr : &table->value;
}

std::unique_ptr<Mixture> make_mixture(const TrainingTable& table, const Borrowing<Targets>& targets,
                                      const Objective& objective, const Forest& start,
                                      const std::vector<py::dict>& given, uint64_t seed,
                                      size_t threads, const Communicator* peers,
                                      const Borrowing<Table>* original) {
  Workers workers = interruptible_workers(threads);
  if (peers != nullptr) workers.join(*peers);
  std::vector<Mixture::Member> members;
  members.reserve(given.size());
  for (const py::dict& each : given)
    members.push_back(
        {tree_params(each), each["_weight"].cast<unsigned>(), each["_salt"].cast<uint64_t>()});
  const py::gil_scoped_release released;
  return std::make_unique<Mixture>(table, targets.value, objective, start, members, seed,
                                   std::move(workers), table_of(original));
}

void bind_boosting(py::module_& module) {
  py::class_<Mixture>(module, "Mixture")
      .def(py::init(&make_mixture), py::keep_alive<1, 2>(), py::keep_alive<1, 3>(),
           py::keep_alive<1, 4>(), py::keep_alive<1, 6>(), py::keep_alive<1, 9>())
      .def(
          "watch",
          [](Mixture& mixture, const Borrowing<Table>& table, const Borrowing<Targets>& targets,
             const Borrowing<Table>* original) {
            mixture.watch(table.value, targets.value, table_of(original));
          },
          py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), WithoutGil())
      .def_static(
          "boost",
          [](const std::vector<Mixture*>& mixtures, const std::vector<double>& rates) {
            Mixture::boost(mixtures, rates);
          },
          WithoutGil())
      .def("count_rows_in", &Mixture::count_rows_in, py::keep_alive<1, 2>())
      .def("keep_only", &Mixture::keep_only)
      .def("score", &Mixture::score, WithoutGil())
      .def("margins",
           [](Mixture& mixture, size_t watched) { return to_array(mixture.margins(watched)); })
      .def("responses",
           [](Mixture& mixture, size_t watched) { return to_array(mixture.responses(watched)); })
      .def("forest", &Mixture::forest);
}

std::unique_ptr<RandomForest> make_forest(const TrainingTable& table,
                                          const Borrowing<Targets>& targets, size_t classes,
                                          const py::dict& given, size_t threads) {
  const auto originals = given["_originals"].cast<Array<RowId>>();
  ForestParams params{classes,
                      given["bootstrap"].cast<bool>(),
                      given["_votes"].cast<bool>(),
                      given["oob_score"].cast<bool>(),
                      given["random_state"].cast<uint64_t>(),
                      {view(originals).begin(), view(originals).end()},
                      given["_class_chances"].cast<std::vector<double>>()};
  TreeParams tree = tree_params(given);
  const py::gil_scoped_release released;
  return std::make_unique<RandomForest>(table, targets.value, std::move(tree), std::move(params),
                                        interruptible_workers(threads));
}

}  // namespace

void bind_training(py::module_& module) {
  module.def("tree_method_names", tree_method_names);
  py::class_<ScanProbe>(module, "ScanProbe")
      .def(py::init<>())
      .def_readwrite("bounds", &ScanProbe::bounds)
      .def_readwrite("prefetches", &ScanProbe::prefetches)
      .def_property_readonly("counts", [](const ScanProbe& probe) {
        return py::make_tuple(probe.offered.load(), probe.walked.load(), probe.evaluated.load());
      });

  bind_boosting(module);
  py::class_<RandomForest>(module, "RandomForest")
      .def(py::init(&make_forest), py::keep_alive<1, 2>(), py::keep_alive<1, 3>())
      .def("add_rounds", &RandomForest::add_rounds, WithoutGil())
      .def("mean", &RandomForest::mean, WithoutGil())
      .def("out_of_bag", [](const RandomForest& forest) { return to_array(forest.out_of_bag()); });
}

}  // namespace gradwood
