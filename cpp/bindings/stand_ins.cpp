#include "train/stand_ins.h"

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
    return static_cast<uint8_t>(of_seed.with(key).below(kStandInFolds));
  });
  return folds;
}

std::unique_ptr<StandIns> fit(const Borrowing<Table>& table, const std::vector<uint32_t>& levels,
                              const Borrowing<Targets>& targets, const Objective& objective,
                              const Array<uint8_t>& folds, size_t threads) {
  const Span<const uint8_t> given = view(folds);
  if (levels.size() != table.value.features() || given.size() != table.value.rows())
    fail("the levels or the folds do not match the table");
  const py::gil_scoped_release released;
  return std::make_unique<StandIns>(fit_stand_ins(table.value, levels, targets.value, objective,
                                                  given, interruptible_workers(threads)),
                                    levels.size());
}

Borrowing<Table> restate(const StandIns& stand_ins, const Borrowing<Table>& table,
                         const Folds& folds) {
  if (folds && view(folds).size() != table.value.rows()) fail("each row needs one fold");
  std::unique_ptr<RestatedTable> restated = stand_ins.restate(table.value, view(folds));
  Table result = *restated->table;
  const py::capsule memory(restated.release(),
                           [](void* own) { delete static_cast<RestatedTable*>(own); });
  return {std::move(result), py::make_tuple(table.owners, memory)};
}

// For each feature of a restated table, as TreeParams has them.
std::vector<std::pair<size_t, size_t>> feature_outputs(const StandIns& stand_ins) {
  std::vector<std::pair<size_t, size_t>> users(stand_ins.sources().size(), {0, SIZE_MAX});
  for (const StandIn& each : stand_ins.all())
    users[each.place] = {each.outputs.begin, each.outputs.end};
  return users;
}

// Pickles carry them to other processes.
using Fields = std::tuple<FeatureId, FeatureId, size_t, size_t, Array<uint8_t>, Array<uint8_t>>;
using State = std::pair<std::vector<Fields>, size_t>;

State state_of(const StandIns& stand_ins) {
  const auto array = [](const std::vector<uint8_t>& codes) {
    return Array<uint8_t>(static_cast<py::ssize_t>(codes.size()), codes.data());
  };
  State state{{}, stand_ins.original_features()};
  for (const auto& [source, place, outputs, of_level, of_fold] : stand_ins.all())
    state.first.emplace_back(source, place, outputs.begin, outputs.end, array(of_level),
                             array(of_fold));
  return state;
}

std::unique_ptr<StandIns> from_state(const State& state) {
  const auto codes = [](const Array<uint8_t>& array) {
    return std::vector<uint8_t>(view(array).begin(), view(array).end());
  };
  std::vector<StandIn> all;
  all.reserve(state.first.size());
  for (const auto& [source, place, first, end, of_level, of_fold] : state.first)
    all.push_back({source, place, {first, end}, codes(of_level), codes(of_fold)});
  return std::make_unique<StandIns>(std::move(all), state.second);
}

}  // namespace

void bind_stand_ins(py::module_& module) {
  module.def("effect_folds", effect_folds);
  py::class_<StandIns>(module, "StandIns")
      .def(py::init(&fit))
      .def(py::pickle(&state_of, &from_state))
      .def_property_readonly("sources", &StandIns::sources)
      .def_property_readonly("feature_outputs", feature_outputs)
      .def("stands_in", &StandIns::stands_in)
      .def("restate", restate)
      .def("to_sets", &StandIns::to_sets)
      .def("to_thresholds", &StandIns::to_thresholds);
}

}  // namespace gradwood
