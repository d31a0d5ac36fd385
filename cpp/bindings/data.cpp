#include <string>
#include <unordered_map>
#include <utility>

#include "bindings/bindings.h"
#include "core/error.h"
#include "core/random.h"
#include "data/binned_table.h"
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

Borrowing<Targets> make_targets(const Array<double>& labels,
                                const std::optional<Array<double>>& weights,
                                const std::optional<Array<double>>& offsets,
                                const std::optional<Array<RowId>>& sources) {
  return {{view(labels), view(weights), view(offsets), view(sources)},
          py::make_tuple(labels, weights, offsets, sources)};
}

BinnedTable bin_table(const Borrowing<Table>& table, const Borrowing<Targets>& targets,
                      const Array<uint32_t>& levels, uint32_t max_bin, size_t threads) {
  if (targets.value.rows() != table.value.rows()) fail("there must be one label for each row");
  const Span<const uint32_t> counts = view(levels);
  const py::gil_scoped_release released;
  return {table.value, targets.value.weights, counts, max_bin, interruptible_workers(threads)};
}

Array<uint64_t> holdout_lots(py::ssize_t count, uint64_t seed) {
  Array<uint64_t> lots(count);
  const RandomKey key = RandomKey(seed).with(Purpose::kHoldout);
  uint64_t index = 0;
  for (uint64_t& lot : Span<uint64_t>(lots.mutable_data(), static_cast<size_t>(count)))
    lot = key.with(index++).bits();
  return lots;
}

}  // namespace

void bind_data(py::module_& module) {
  py::class_<Borrowing<Table>>(module, "Table")
      .def_static("dense", dense_table)
      .def_static("sparse", sparse_table)
      .def("select", select_rows)
      .def_property_readonly("rows",
                             [](const Borrowing<Table>& table) { return table.value.rows(); });
  py::class_<Borrowing<Targets>>(module, "Targets").def(py::init(&make_targets));
  py::class_<BinnedTable>(module, "BinnedTable")
      .def(py::init(&bin_table))
      .def("cuts",
           [](const BinnedTable& table, size_t feature) { return table.cuts().at(feature).cuts; });
  module.def("holdout_lots", holdout_lots);
}

}  // namespace gradwood
