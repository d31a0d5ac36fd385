#include "model/model.h"

#include <pybind11/native_enum.h>

#include <memory>
#include <string>
#include <tuple>
#include <utility>

#include "bindings/bindings.h"
#include "derive/pair.h"
#include "derive/text.h"
#include "explain/importance.h"
#include "explain/interventional.h"
#include "explain/shap.h"
#include "model/model_file.h"
#include "predict/ready_model.h"

namespace gradwood {
namespace {

using FeatureFields = std::tuple<std::string, Kind, Categories>;

std::vector<Feature> to_features(std::vector<FeatureFields> given) {
  std::vector<Feature> features;
  features.reserve(given.size());
  for (auto& [name, kind, categories] : given)
    features.push_back({std::move(name), kind, std::move(categories)});
  return features;
}

using DerivedFields = std::pair<FeatureId, std::variant<Calendar, TextFeatures, PairFeature>>;

std::vector<Derived> to_derived(const std::vector<DerivedFields>& given) {
  std::vector<Derived> all;
  for (const auto& [source, recipe] : given) {
    if (const auto* calendar = std::get_if<Calendar>(&recipe)) all.push_back({source, *calendar});
    if (const auto* text = std::get_if<TextFeatures>(&recipe))
      all.push_back({source, text->model()});
    if (const auto* pair = std::get_if<PairFeature>(&recipe)) all.push_back({source, pair->pair()});
  }
  return all;
}

std::vector<DerivedFields> derived_of(const ReadyModel& ready) {
  std::vector<DerivedFields> all;
  for (const auto& [source, recipe] : ready.model.schema.derived) {
    if (const auto* calendar = std::get_if<Calendar>(&recipe)) all.emplace_back(source, *calendar);
    if (const auto* text = std::get_if<TextModel>(&recipe))
      all.emplace_back(source, TextFeatures(*text));
    if (const auto* pair = std::get_if<Pair>(&recipe)) all.emplace_back(source, PairFeature(*pair));
  }
  return all;
}

// The forest is moved, since it may be huge.
std::unique_ptr<ReadyModel> assemble(
    Forest& forest, const Array<double>& coefficients, Link link,
    std::vector<FeatureFields> features, const std::vector<DerivedFields>& derived, bool named,
    double missing, Categories classes, bool needs_offsets,
    std::pair<std::vector<double>, std::vector<double>> calibration, std::string metadata,
    size_t threads) {
  Schema schema{to_features(std::move(features)), named, missing, std::move(classes),
                to_derived(derived)};
  const Span<const double> values = view(coefficients);
  return std::make_unique<ReadyModel>(
      Model{std::move(schema),
            std::move(forest),
            {values.begin(), values.end()},
            link,
            needs_offsets,
            {std::move(calibration.first), std::move(calibration.second)},
            std::move(metadata)},
      Workers(threads));
}

std::vector<FeatureFields> features_of(const ReadyModel& ready) {
  std::vector<FeatureFields> features;
  features.reserve(ready.model.schema.features.size());
  for (const auto& [name, kind, categories] : ready.model.schema.features)
    features.emplace_back(name, kind, categories);
  return features;
}

Array<double> predict(const ReadyModel& ready, const Borrowing<Table>& table,
                      const std::optional<Array<double>>& offsets, size_t rounds, bool as_margins,
                      size_t threads) {
  Array<double> result({table.value.rows(), ready.model.forest.outputs()});
  const Span<const double> given = view(offsets);
  double* out = result.mutable_data();
  {
    const py::gil_scoped_release released;
    ready.predict(table.value, given, rounds, as_margins, interruptible_workers(threads), out);
  }
  return result;
}

// The short path of one row, which is over before another thread could use the GIL.
Array<double> predict_row(const ReadyModel& ready, const py::list& cells, bool as_margins) {
  std::vector<double> values;
  values.reserve(cells.size());
  for (const py::handle cell : cells) values.push_back(PyFloat_AsDouble(cell.ptr()));
  if (PyErr_Occurred() != nullptr) throw py::error_already_set();
  const Column first{reinterpret_cast<const std::byte*>(values.data()), 0, Dtype::kF64, kMissing};
  Array<double> result(static_cast<py::ssize_t>(ready.model.forest.outputs()));
  ready.predict(Table(1, values.size(), first, sizeof(double)), {}, SIZE_MAX, as_margins,
                Workers(1), result.mutable_data());
  return result;
}

// For tests and benchmarks of each traversal.
Array<double> margins_by(const ReadyModel& ready, const Borrowing<Table>& table, bool by_bitsets) {
  const Forest& forest = ready.model.forest;
  Array<double> result({table.value.rows(), forest.outputs()});
  ready.predictor().predict(table.value, {}, forest.trees.size(), Link::kIdentity, Workers(1),
                            result.mutable_data(),
                            by_bitsets ? Traversal::kByBitsets : Traversal::kByRow);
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
             size_t threads, Writable<double> result) {
  const size_t width = ready.model.schema.features.size() + 1;
  const size_t size =
      table.value.rows() * ready.model.forest.outputs() * width * (interactions ? width : 1);
  const Span<double> out = in_place(result);
  if (table.value.features() != ready.model.schema.width() || out.size() != size)
    fail("the table or the result does not match the model");
  const py::gil_scoped_release released;
  shap_values(ready.model, table.value, interactions, interruptible_workers(threads), out.data());
}

void explain_against(const ReadyModel& ready, const Borrowing<Table>& table,
                     const Borrowing<Table>& background, size_t threads, Writable<double> result) {
  const Schema& schema = ready.model.schema;
  const size_t size =
      table.value.rows() * ready.model.forest.outputs() * (schema.features.size() + 1);
  const Span<double> out = in_place(result);
  if (table.value.features() != schema.width() || background.value.features() != schema.width() ||
      out.size() != size)
    fail("a table or the result does not match the model");
  const py::gil_scoped_release released;
  interventional_values(ready.model, table.value, background.value, interruptible_workers(threads),
                        out.data());
}

py::dict importance(const ReadyModel& ready) {
  const Importance totals = split_importance(ready.model);
  return py::dict(py::arg("gain") = totals.gain, py::arg("cover") = totals.cover,
                  py::arg("count") = totals.count);
}

}  // namespace

void bind_model(py::module_& module) {
  py::native_enum<Kind>(module, "Kind", "enum.Enum")
      .value("NUMBER", Kind::kNumber)
      .value("CATEGORY", Kind::kCategory)
      .value("DATE", Kind::kDate)
      .value("DURATION", Kind::kDuration)
      .value("TEXT", Kind::kText)
      .finalize();
  py::native_enum<Link>(module, "Link", "enum.Enum")
      .value("IDENTITY", Link::kIdentity)
      .value("LOGIT", Link::kLogit)
      .value("SOFTMAX", Link::kSoftmax)
      .value("LOG", Link::kLog)
      .value("SORTED", Link::kSorted)
      .value("SHARES", Link::kShares)
      .value("MEAN_AND_SPREAD", Link::kMeanAndSpread)
      .finalize();
  module.def("margin_of", margin_of);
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
      .def_property_readonly("is_linear", [](Ready ready) { return ready.is_linear(); })
      .def("coefficients", [](Ready ready) { return to_array(ready.model.coefficients); })
      .def_property_readonly("link", [](Ready ready) { return ready.model.link; })
      .def_property_readonly("features", features_of)
      .def("derived", derived_of)
      .def_property_readonly("named", [](Ready ready) { return ready.model.schema.named; })
      .def_property_readonly("missing", [](Ready ready) { return ready.model.schema.missing; })
      .def_property_readonly("classes", [](Ready ready) { return ready.model.schema.classes; })
      .def_property_readonly("needs_offsets", [](Ready ready) { return ready.model.needs_offsets; })
      .def_property_readonly("metadata", [](Ready ready) { return ready.model.metadata; })
      .def("predict", predict)
      .def("predict_row", predict_row)
      .def("margins_by", margins_by)
      .def("find_leaves", find_leaves)
      .def("explain", explain, py::arg(), py::arg(), py::arg(), py::arg().noconvert())
      .def("explain_against", explain_against, py::arg(), py::arg(), py::arg(),
           py::arg().noconvert())
      .def("calibration",
           [](Ready ready) {
             const auto& [weights, scores] = ready.model.calibration;
             return py::make_tuple(to_array(weights), to_array(scores));
           })
      .def("importance", importance);
}

}  // namespace gradwood
