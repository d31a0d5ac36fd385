#include <map>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>

#include "bindings/bindings.h"
#include "binning/quantile_sketch.h"
#include "binning/training_table.h"
#include "core/error.h"
#include "core/random.h"
#include "data/duplicates.h"
#include "data/row_hashes.h"
#include "data/targets.h"

namespace gradwood {
namespace {

Dtype dtype_of(const py::dtype& dtype) {
  static const std::unordered_map<std::string, Dtype> kByName{
      {"f2", Dtype::kF16}, {"f4", Dtype::kF32}, {"f8", Dtype::kF64}, {"i1", Dtype::kI8},
      {"i2", Dtype::kI16}, {"i4", Dtype::kI32}, {"i8", Dtype::kI64}, {"b1", Dtype::kU8},
      {"u1", Dtype::kU8},  {"u2", Dtype::kU16}, {"u4", Dtype::kU32}, {"u8", Dtype::kU64}};
  const auto found = kByName.find(dtype.kind() + std::to_string(dtype.itemsize()));
  if (found == kByName.end()) fail("the engine cannot read ", std::string(py::str(dtype)));
  return found->second;
}

Column column_of(const py::array& array, py::ssize_t length, double missing) {
  if (array.ndim() != 1 || array.size() != length) fail("a column must have ", length, " values");
  return {static_cast<const std::byte*>(array.data()), array.strides(0), dtype_of(array.dtype()),
          missing};
}

Borrowing<Table> dense_table(py::ssize_t rows,
                             const std::vector<std::pair<py::array, double>>& given) {
  std::vector<Column> columns;
  columns.reserve(given.size());
  for (const auto& [array, missing] : given) columns.push_back(column_of(array, rows, missing));
  return {Table(static_cast<size_t>(rows), std::move(columns)), py::cast(given)};
}

Borrowing<Table> matrix_table(const py::array& array, double missing) {
  if (array.ndim() != 2) fail("a matrix must have rows and columns");
  const Column first{static_cast<const std::byte*>(array.data()), array.strides(0),
                     dtype_of(array.dtype()), missing};
  return {Table(static_cast<size_t>(array.shape(0)), static_cast<size_t>(array.shape(1)), first,
                array.strides(1)),
          array};
}

Borrowing<Table> sparse_table(const Array<int64_t>& row_starts, const Array<int32_t>& features,
                              const py::array& values, double missing,
                              const Array<double>& absent) {
  const SparseRows sparse{view(row_starts), view(features),
                          column_of(values, features.size(), missing), view(absent)};
  return {Table(sparse), py::make_tuple(row_starts, features, values, absent)};
}

Borrowing<Table> select_rows(const Borrowing<Table>& table, const Array<RowId>& rows) {
  return {table.value.select(view(rows)), py::make_tuple(table.owners, rows)};
}

Array<double> read_column(const Borrowing<Table>& table, FeatureId feature) {
  if (feature >= table.value.features()) fail("there is no feature ", feature);
  Array<double> column(static_cast<py::ssize_t>(table.value.rows()));
  double* values = column.mutable_data();
  for (size_t row = 0; row < table.value.rows(); ++row)
    values[row] = table.value.value(feature, row);
  return column;
}

// `labels` has a row for each of its columns.
Borrowing<Targets> make_targets(const Array<double>& labels,
                                const std::optional<Array<double>>& weights,
                                const std::optional<Array<double>>& offsets,
                                const std::optional<Array<RowId>>& sources,
                                const std::optional<Array<RowId>>& order,
                                const std::optional<Array<RowId>>& starts) {
  const auto columns = static_cast<size_t>(labels.ndim() == 2 ? labels.shape(0) : 1);
  return {{view(labels),
           view(weights),
           view(offsets),
           view(sources),
           columns,
           {view(order), view(starts)}},
          py::make_tuple(labels, weights, offsets, sources, order, starts)};
}

std::unique_ptr<TrainingTable> take_rows(const Borrowing<Table>& values, const TrainingTable& whole,
                                         const Array<RowId>& rows, size_t threads) {
  const Span<const RowId> given = view(rows);
  const py::gil_scoped_release released;
  return std::make_unique<TrainingTable>(values.value, whole, given,
                                         interruptible_workers(threads));
}

std::unique_ptr<TrainingTable> bin_like(const Borrowing<Table>& values, const TrainingTable& like,
                                        size_t threads) {
  const py::gil_scoped_release released;
  return std::make_unique<TrainingTable>(values.value, like, interruptible_workers(threads));
}

std::unique_ptr<TrainingTable> prepare(const Borrowing<Table>& table,
                                       const std::optional<Array<double>>& weights,
                                       const Array<uint32_t>& categories,
                                       std::optional<uint32_t> max_bin, size_t threads) {
  const Span<const double> given = view(weights);
  if (weights && given.size() != table.value.rows()) fail("there must be one weight for each row");
  const Span<const uint32_t> counts = view(categories);
  const py::gil_scoped_release released;
  const Workers workers = interruptible_workers(threads);
  if (!max_bin) return std::make_unique<TrainingTable>(table.value, counts, workers);
  return std::make_unique<TrainingTable>(table.value, given, counts, *max_bin, workers);
}

QuantileSketch sketch_of(const std::map<double, int64_t>& weights, double epsilon) {
  int64_t total = 0;
  for (const auto& [value, weight] : weights) total += weight;
  QuantileSketch::Builder builder(total, epsilon);
  for (const auto& [value, weight] : weights) builder.add(value, weight);
  return std::move(builder).finish();
}

py::list entries_of(const QuantileSketch& sketch) {
  py::list entries;
  for (const auto& [value, below, at, up_to] : sketch.entries())
    entries.append(py::make_tuple(value, below, at, up_to));
  return entries;
}

Array<uint64_t> holdout_draws(py::ssize_t count, uint64_t seed) {
  Array<uint64_t> draws(count);
  const RandomKey key = RandomKey(seed).with(Purpose::kHoldout);
  uint64_t index = 0;
  for (uint64_t& chance : Span<uint64_t>(draws.mutable_data(), static_cast<size_t>(count)))
    chance = key.with(index++).bits();
  return draws;
}

Array<uint64_t> hashes_of(const Borrowing<Table>& table, size_t threads) {
  std::vector<uint64_t> hashes;
  {
    const py::gil_scoped_release released;
    hashes = row_hashes(table.value, {}, interruptible_workers(threads));
  }
  return Array<uint64_t>(static_cast<py::ssize_t>(hashes.size()), hashes.data());
}

Array<RowId> originals_of(const Borrowing<Table>& table, const Array<uint32_t>& categories,
                          const Array<double>& labels, size_t threads) {
  const Span<const uint32_t> counts = view(categories);
  const Span<const double> given = view(labels);
  if (counts.size() != table.value.features() || given.size() != table.value.rows())
    fail("the counts of categories or the labels do not match the table");
  std::vector<RowId> originals;
  {
    const py::gil_scoped_release released;
    originals = find_originals(table.value, counts, given, interruptible_workers(threads));
  }
  return Array<RowId>(static_cast<py::ssize_t>(originals.size()), originals.data());
}

// Each feature's lowest and highest value, which are NaN if it has none.
std::vector<std::pair<double, double>> value_ranges(const Borrowing<Table>& table, size_t threads) {
  std::vector<std::pair<double, double>> ranges;
  for (const ColumnStats& each : column_stats(table.value, interruptible_workers(threads))) {
    ranges.emplace_back(each.has_values() ? each.lowest() : kMissing,
                        each.has_values() ? each.highest() : kMissing);
  }
  return ranges;
}

}  // namespace

void bind_data(py::module_& module) {
  py::class_<Borrowing<Table>>(module, "Table")
      .def_static("dense", dense_table)
      .def_static("matrix", matrix_table)
      .def_static("sparse", sparse_table)
      .def("select", select_rows)
      .def("column", read_column)
      .def_property_readonly("rows",
                             [](const Borrowing<Table>& table) { return table.value.rows(); });
  py::class_<Borrowing<Targets>>(module, "Targets").def(py::init(&make_targets));
  py::class_<TrainingTable>(module, "TrainingTable")
      .def(py::init(&prepare), py::keep_alive<1, 2>())
      .def_static("part", take_rows, py::keep_alive<0, 1>())
      .def_static("like", bin_like, py::keep_alive<0, 1>(), py::keep_alive<0, 2>())
      .def("cuts", [](const TrainingTable& table, size_t feature) {
        return table.bins().cuts().at(feature).cuts;
      });
  py::class_<QuantileSketch>(module, "QuantileSketch")
      .def(py::init(&sketch_of))
      .def("merged", &QuantileSketch::merged)
      .def("pruned", &QuantileSketch::pruned)
      .def("entries", entries_of);
  module.def("row_hashes", hashes_of);
  module.def("find_originals", originals_of);
  module.def("value_ranges", value_ranges, WithoutGil());
  module.def("holdout_draws", holdout_draws);
}

}  // namespace gradwood
