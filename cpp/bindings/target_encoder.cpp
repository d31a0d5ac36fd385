#include "encode/target_encoder.h"

#include <memory>
#include <string>
#include <tuple>
#include <utility>

#include "bindings/bindings.h"
#include "core/random.h"

namespace gradwood {
namespace {

using Folds = std::optional<Array<uint8_t>>;

Array<uint8_t> effect_folds(const Array<uint64_t>& keys, uint64_t seed) {
  Array<uint8_t> folds(keys.size());
  const RandomKey of_seed = RandomKey(seed).with(Purpose::kEffectFolds);
  std::transform(view(keys).begin(), view(keys).end(), folds.mutable_data(), [&](uint64_t key) {
    return static_cast<uint8_t>(of_seed.with(key).below(kEncodingFolds));
  });
  return folds;
}

std::unique_ptr<TargetEncoder> fit(const Borrowing<Table>& table,
                                   const std::vector<uint32_t>& categories,
                                   const Borrowing<Targets>& targets, const Objective& objective,
                                   const Array<uint8_t>& folds, size_t threads) {
  const Span<const uint8_t> given = view(folds);
  if (categories.size() != table.value.features() || given.size() != table.value.rows())
    fail("the counts of categories or the folds do not match the table");
  const py::gil_scoped_release released;
  return std::make_unique<TargetEncoder>(
      fit_encoded_columns(table.value, categories, targets.value, objective, given,
                          interruptible_workers(threads)),
      categories.size());
}

Borrowing<Table> encode(const TargetEncoder& encoder, const Borrowing<Table>& table,
                        const Folds& folds) {
  if (folds && view(folds).size() != table.value.rows()) fail("each row needs one fold");
  std::unique_ptr<EncodedTable> encoded = encoder.encode(table.value, view(folds));
  Table result = *encoded->table;
  const py::capsule memory(encoded.release(),
                           [](void* own) { delete static_cast<EncodedTable*>(own); });
  return {std::move(result), py::make_tuple(table.owners, memory)};
}

// For each feature of an encoded table, as TreeParams has them.
std::vector<std::pair<size_t, size_t>> feature_outputs(const TargetEncoder& encoder) {
  std::vector<std::pair<size_t, size_t>> users(encoder.sources().size(), {0, SIZE_MAX});
  for (const EncodedColumn& each : encoder.all())
    users[each.place] = {each.outputs.begin, each.outputs.end};
  return users;
}

// Pickles carry them to other processes.
using Fields = std::tuple<FeatureId, FeatureId, size_t, size_t, Array<uint8_t>, Array<uint8_t>>;
using State = std::pair<std::vector<Fields>, size_t>;

State state_of(const TargetEncoder& encoder) {
  const auto array = [](const std::vector<uint8_t>& codes) {
    return Array<uint8_t>(static_cast<py::ssize_t>(codes.size()), codes.data());
  };
  State state{{}, encoder.original_features()};
  for (const auto& [source, place, outputs, of_category, of_fold] : encoder.all())
    state.first.emplace_back(source, place, outputs.begin, outputs.end, array(of_category),
                             array(of_fold));
  return state;
}

std::unique_ptr<TargetEncoder> from_state(const State& state) {
  const auto codes = [](const Array<uint8_t>& array) {
    return std::vector<uint8_t>(view(array).begin(), view(array).end());
  };
  std::vector<EncodedColumn> all;
  all.reserve(state.first.size());
  for (const auto& [source, place, first, end, of_category, of_fold] : state.first)
    all.push_back({source, place, {first, end}, codes(of_category), codes(of_fold)});
  return std::make_unique<TargetEncoder>(std::move(all), state.second);
}

}  // namespace

void bind_target_encoder(py::module_& module) {
  module.def("effect_folds", effect_folds);
  py::class_<TargetEncoder>(module, "TargetEncoder")
      .def(py::init(&fit))
      .def(py::pickle(&state_of, &from_state))
      .def_property_readonly("sources", &TargetEncoder::sources)
      .def_property_readonly("feature_outputs", feature_outputs)
      .def("is_encoded", &TargetEncoder::is_encoded)
      .def("encode", encode)
      .def("to_sets", &TargetEncoder::to_sets)
      .def("to_thresholds", &TargetEncoder::to_thresholds);
}

}  // namespace gradwood
