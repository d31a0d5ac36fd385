#include <memory>
#include <string>
#include <utility>

#include "additive/additive_model.h"
#include "bindings/bindings.h"
#include "exact/scan_probe.h"
#include "train/ensemble.h"
#include "train/finders.h"
#include "train/random_forest.h"

namespace gradwood {
namespace {

// From the Python class of the same name and fields.
TreeParams tree_params(const py::handle& given) {
  const auto read = [&](const char* name, auto& field) {
    field = given.attr(name).cast<std::remove_reference_t<decltype(field)>>();
  };
  const auto limit = [&](const char* name) {
    return given.attr(name).cast<std::optional<size_t>>().value_or(kUnlimited);
  };
  TreeParams params;
  params.max_depth = limit("max_depth");
  params.max_leaves = limit("max_leaves");
  read("tree_method", params.tree_method);
  read("is_proposal_local", params.is_proposal_local);
  read("sketch_eps", params.sketch_eps);
  read("probe", params.probe);
  read("best_first", params.best_first);
  read("prunes_first", params.prunes_first);
  read("leaf_penalty", params.leaf_penalty);
  read("reg_lambda", params.reg_lambda);
  read("reg_alpha", params.reg_alpha);
  read("max_delta_step", params.max_delta_step);
  read("min_child_weight", params.min_child_weight);
  read("min_samples_leaf", params.min_samples_leaf);
  read("is_symmetric", params.is_symmetric);
  read("random_cuts", params.random_cuts);
  read("smoothing", params.smoothing);
  read("vector_trees", params.vector_trees);
  read("has_short_numbers", params.has_short_numbers);
  read("tolerates_rounding", params.tolerates_rounding);
  read("most_listed", params.most_listed);
  read("light_category", params.light_category);
  read("one_hot_below", params.one_hot_below);
  read("parallel_trees", params.parallel_trees);
  read("balances_totals", params.balances_totals);
  read("is_left_to_right", params.is_left_to_right);
  read("explains_as_xgboost", params.explains_as_xgboost);
  read("subsample", params.subsample);
  read("colsample_bytree", params.colsample_bytree);
  read("colsample_bylevel", params.colsample_bylevel);
  read("colsample_bynode", params.colsample_bynode);
  read("feature_weights", params.feature_weights);
  read("directions", params.directions);
  read("interactions", params.interactions);
  std::vector<std::pair<size_t, size_t>> users;
  read("feature_outputs", users);
  for (const auto& [first, end] : users) params.feature_outputs.push_back({first, end});
  return params;
}

const Table* table_of(const Borrowing<Table>* table) {
  return table == nullptr ? nullptr : &table->value;
}

std::unique_ptr<Ensemble> make_ensemble(const TrainingTable& table,
                                        const Borrowing<Targets>& targets,
                                        const Objective& objective, const Forest& start,
                                        const std::vector<py::object>& given, uint64_t seed,
                                        size_t threads, const Communicator* peers,
                                        const Borrowing<Table>* original) {
  Workers workers = interruptible_workers(threads);
  if (peers != nullptr) workers.join(*peers);
  std::vector<Ensemble::Member> members;
  members.reserve(given.size());
  for (const py::object& each : given)
    members.push_back({tree_params(each.attr("tree")), each.attr("weight").cast<unsigned>(),
                       each.attr("seed_key").cast<uint64_t>(),
                       each.attr("first_trees").cast<const Forest&>().trees});
  const py::gil_scoped_release released;
  return std::make_unique<Ensemble>(table, targets.value, objective, start, members, seed,
                                    std::move(workers), table_of(original));
}

Forest additive_model(const TrainingTable& table, const Borrowing<Targets>& targets,
                      const Objective& objective, const Forest& start, const py::object& growth,
                      double penalty, size_t threads, const Communicator* peers) {
  Workers workers = interruptible_workers(threads);
  if (peers != nullptr) workers.join(*peers);
  const TreeParams params = tree_params(growth);
  const py::gil_scoped_release released;
  return {start.base, fit_additive_model(table, targets.value, objective, start.base, params,
                                         penalty, workers)};
}

void bind_boosting(py::module_& module) {
  module.def("additive_model", &additive_model);
  py::class_<Ensemble>(module, "Ensemble")
      .def(py::init(&make_ensemble), py::keep_alive<1, 2>(), py::keep_alive<1, 3>(),
           py::keep_alive<1, 4>(), py::keep_alive<1, 6>(), py::keep_alive<1, 9>())
      .def(
          "watch",
          [](Ensemble& ensemble, const Borrowing<Table>& table, const Borrowing<Targets>& targets,
             const Borrowing<Table>* original) {
            ensemble.watch(table.value, targets.value, table_of(original));
          },
          py::keep_alive<1, 2>(), py::keep_alive<1, 3>(), WithoutGil())
      .def_static(
          "boost",
          [](const std::vector<Ensemble*>& ensembles, const std::vector<double>& rates) {
            Ensemble::boost(ensembles, rates);
          },
          WithoutGil())
      .def("count_rows_in", &Ensemble::count_rows_in, py::keep_alive<1, 2>())
      .def_property_readonly("leaves", &Ensemble::leaves)
      .def("keep_only", &Ensemble::keep_only)
      .def("rescale", &Ensemble::rescale, WithoutGil())
      .def("add_residual_forest", &Ensemble::add_residual_forest, WithoutGil())
      .def("training_margins",
           [](const Ensemble& ensemble) { return to_array(ensemble.training_margins()); })
      .def(
          "residual_steps",
          [](const Ensemble& ensemble, const Array<double>& margins, const Array<RowId>& left_out) {
            const auto [of_training, of_set] = [&] {
              const py::gil_scoped_release released;
              return ensemble.residual_steps(view(margins), view(left_out));
            }();
            return py::make_tuple(to_array(of_training), to_array(of_set));
          })
      .def("score", &Ensemble::score, WithoutGil())
      .def("margins",
           [](Ensemble& ensemble, size_t watched) { return to_array(ensemble.margins(watched)); })
      .def("responses",
           [](Ensemble& ensemble, size_t watched) { return to_array(ensemble.responses(watched)); })
      .def("forest", &Ensemble::forest);
}

std::unique_ptr<RandomForest> make_forest(const TrainingTable& table,
                                          const Borrowing<Targets>& targets, size_t classes,
                                          const py::object& tree_fields, bool bootstrap, bool votes,
                                          bool scores_out_of_bag, uint64_t seed,
                                          const Array<RowId>& originals,
                                          std::vector<double> class_chances, size_t threads) {
  ForestParams params{classes,
                      bootstrap,
                      votes,
                      scores_out_of_bag,
                      seed,
                      {view(originals).begin(), view(originals).end()},
                      std::move(class_chances)};
  TreeParams tree = tree_params(tree_fields);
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
