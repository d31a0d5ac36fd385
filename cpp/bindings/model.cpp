#include "model/model.h"

#include <pybind11/native_enum.h>

#include <memory>
#include <string>
#include <tuple>
#include <utility>

#include "bindings/bindings.h"
#include "explain/importance.h"
#include "explain/shap.h"
#include "model/model_file.h"
#include "model/recode.h"
#include "predict/linear.h"
#include "predict/predictor.h"
#include "predict/table_encoder.h"

namespace gradwood {
namespace {

// A model that has been validated. Its trees are packed for prediction when that is first wanted.
class ReadyModel {
 public:
  explicit ReadyModel(Model unchecked) : model((validate(unchecked), std::move(unchecked))) {
    if (!model.coefficients.empty()) terms.emplace(model.schema);
  }

  // The caller must hold the GIL, which makes this safe among threads and across a fork.
  const Predictor& predictor() const {
    if (!predictor_) predictor_.emplace(model.forest, model.schema.features.size());
    return *predictor_;
  }

  const Model model;
  std::optional<Terms> terms;  // of a linear model

 private:
  mutable std::optional<Predictor> predictor_;
};

using FeatureFields = std::tuple<std::string, Kind, Levels>;

std::vector<Feature> to_features(std::vector<FeatureFields> given) {
  std::vector<Feature> features;
  features.reserve(given.size());
  for (auto& [name, kind, levels] : given)
    features.push_back({std::move(name), kind, std::move(levels)});
  return features;
}

// The forest is moved, since it may be huge.
std::unique_ptr<ReadyModel> assemble(Forest& forest, const Array<double>& coefficients, Link link,
                                     std::vector<FeatureFields> features, bool named,
                                     double missing, Levels classes, bool needs_offsets,
                                     std::vector<double> misses, std::string notes) {
  Schema schema{to_features(std::move(features)), named, missing, std::move(classes)};
  const Span<const double> values = view(coefficients);
  return std::make_unique<ReadyModel>(Model{std::move(schema),
                                            std::move(forest),
                                            {values.begin(), values.end()},
                                            link,
                                            needs_offsets,
                                            std::move(misses),
                                            std::move(notes)});
}

std::vector<FeatureFields> features_of(const ReadyModel& ready) {
  std::vector<FeatureFields> features;
  features.reserve(ready.model.schema.features.size());
  for (const auto& [name, kind, levels] : ready.model.schema.features)
    features.emplace_back(name, kind, levels);
  return features;
}

Array<double> predict(const ReadyModel& ready, const Borrowing<Table>& table,
                      const std::optional<Array<double>>& offsets, size_t rounds, bool as_margins,
                      size_t threads) {
  const Forest& forest = ready.model.forest;
  Array<double> result({table.value.rows(), forest.outputs()});
  const Span<const double> given = view(offsets);
  double* out = result.mutable_data();
  const Predictor& predictor = ready.predictor();
  {
    const py::gil_scoped_release released;
    const Link link = as_margins ? Link::kIdentity : ready.model.link;
    const Workers workers = interruptible_workers(threads);
    if (ready.terms) {
      predict_linear({forest.base, ready.model.coefficients, given},
                     TableEncoder(table.value, *ready.terms), link, workers,
                     [&](Range rows, const Planes<double>& block) {
                       block.copy_by_row(rows.size(), out + rows.begin * block.outputs());
                     });
    } else {
      predictor.predict(table.value, given, forest.trees_in(rounds), link, workers, out);
    }
  }
  return result;
}

Array<NodeId> find_leaves(const ReadyModel& ready, const Borrowing<Table>& table, size_t rounds,
                          size_t threads) {
  const size_t trees = ready.model.forest.trees_in(rounds);
  Array<NodeId> result({table.value.rows(), trees});
  NodeId* out = result.mutable_data();
  const Predictor& predictor = ready.predictor();
  {
    const py::gil_scoped_release released;
    predictor.find_leaves(table.value, trees, interruptible_workers(threads), out);
  }
  return result;
}

void explain(const ReadyModel& ready, const Borrowing<Table>& table, bool interactions,
             size_t threads, Target<double> result) {
  const size_t width = ready.model.schema.features.size() + 1;
  const size_t size =
      table.value.rows() * ready.model.forest.outputs() * width * (interactions ? width : 1);
  const Span<double> out = in_place(result);
  if (table.value.features() + 1 != width || out.size() != size)
    fail("the table or the result does not match the model");
  const py::gil_scoped_release released;
  shap_values(ready.model.forest, table.value, interactions, interruptible_workers(threads),
              out.data());
}

py::dict importance(const ReadyModel& ready) {
  const Importance totals =
      split_importance(ready.model.forest, ready.model.schema.features.size());
  return py::dict(py::arg("gain") = totals.gain, py::arg("cover") = totals.cover,
                  py::arg("count") = totals.count);
}

py::list nodes_of(const Forest& forest, size_t index) {
  using namespace py::literals;
  const Tree& tree = forest.trees.at(index);
  py::list nodes;
  for (const Node& node : tree.nodes) {
    const Span<const uint32_t> codes = tree.left_categories(node);
    const size_t width = tree.is_wide() ? forest.outputs() : 0;
    const double* values = tree.all_values.data() + nodes.size() * width;
    nodes.append(py::dict("value"_a = node.value, "cover"_a = node.cover, "gain"_a = node.gain,
                          "all_values"_a = std::vector<double>(values, values + width),
                          "left"_a = node.left, "feature"_a = node.feature,
                          "threshold"_a = node.threshold, "missing_left"_a = node.missing_left,
                          "categories"_a = std::vector<uint32_t>(codes.begin(), codes.end())));
  }
  return nodes;
}

void bind_forest(py::module_& module) {
  py::class_<Forest>(module, "Forest")
      .def(py::init([](std::vector<double> base) { return Forest{std::move(base), {}}; }))
      .def_readonly("base", &Forest::base)
      .def_property_readonly("rounds", &Forest::rounds)
      .def_property_readonly("n_trees", [](const Forest& forest) { return forest.trees.size(); })
      .def("nodes", nodes_of)
      .def("head",
           [](const Forest& forest, size_t rounds) {
             return Forest{forest.base,
                           {forest.trees.data(), forest.trees.data() + forest.trees_in(rounds)}};
           })
      .def("mapped",
           [](Forest forest, const std::vector<double>& factors, std::vector<double> base) {
             if (factors.size() != forest.outputs() || base.size() != forest.outputs())
               fail("each output needs one factor and one base");
             forest.scale(factors);
             forest.base = std::move(base);
             return forest;
           })
      .def("recoded",
           [](Forest forest, FeatureId feature, const Array<uint32_t>& codes, uint32_t levels) {
             recode(forest, feature, view(codes), levels);
             return forest;
           });
}

}  // namespace

void bind_model(py::module_& module) {
  py::native_enum<Kind>(module, "Kind", "enum.Enum")
      .value("NUMBER", Kind::kNumber)
      .value("CATEGORY", Kind::kCategory)
      .value("DATE", Kind::kDate)
      .value("DURATION", Kind::kDuration)
      .finalize();
  py::native_enum<Link>(module, "Link", "enum.Enum")
      .value("IDENTITY", Link::kIdentity)
      .value("LOGIT", Link::kLogit)
      .value("SOFTMAX", Link::kSoftmax)
      .value("LOG", Link::kLog)
      .value("SORTED", Link::kSorted)
      .value("SHARES", Link::kShares)
      .finalize();
  module.def("margin_of", margin_of);
  bind_forest(module);
  py::class_<Terms>(module, "Terms").def(py::init([](std::vector<FeatureFields> features) {
    Schema schema;
    schema.features = to_features(std::move(features));
    return Terms(schema);
  }));

  using Ready = const ReadyModel&;
  py::class_<ReadyModel>(module, "Model")
      .def(py::init(&assemble))
      .def_static("from_bytes",
                  [](const py::bytes& bytes) {
                    return std::make_unique<ReadyModel>(deserialise(std::string_view(bytes)));
                  })
      .def("to_bytes", [](Ready ready) { return py::bytes(serialise(ready.model)); })
      .def_property_readonly("forest",
                             [](Ready ready) -> const Forest& { return ready.model.forest; })
      .def_property_readonly("is_linear", [](Ready ready) { return ready.terms.has_value(); })
      .def("coefficients", [](Ready ready) { return to_array(ready.model.coefficients); })
      .def_property_readonly("link", [](Ready ready) { return ready.model.link; })
      .def_property_readonly("features", features_of)
      .def_property_readonly("named", [](Ready ready) { return ready.model.schema.named; })
      .def_property_readonly("missing", [](Ready ready) { return ready.model.schema.missing; })
      .def_property_readonly("classes", [](Ready ready) { return ready.model.schema.classes; })
      .def_property_readonly("needs_offsets", [](Ready ready) { return ready.model.needs_offsets; })
      .def_property_readonly("notes", [](Ready ready) { return ready.model.notes; })
      .def("predict", predict)
      .def("find_leaves", find_leaves)
      .def("explain", explain, py::arg(), py::arg(), py::arg(), py::arg().noconvert())
      .def("misses", [](Ready ready) { return to_array(ready.model.misses); })
      .def("importance", importance);
}

}  // namespace gradwood
