#include "data/table.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "core/bits.h"
#include "core/buffer.h"
#include "core/error.h"
#include "data/read_values.h"

namespace gradwood {
namespace {

bool lie_side_by_side(const Column& a, const Column& b) {
  return b.data == a.data + size_of(a.dtype) && a.dtype == b.dtype && a.stride == b.stride &&
         bit_cast<uint64_t>(a.missing) == bit_cast<uint64_t>(b.missing);
}

void check_row_count(size_t rows) {
  if (rows > kMaxRows)
    fail("the table has ", rows, " rows, but at most ", kMaxRows, " are allowed");
}

void check_structure(const SparseRows& sparse) {
  const Span<const int64_t> starts = sparse.row_starts;
  if (starts.empty() || starts[0] < 0 || !std::is_sorted(starts.begin(), starts.end()) ||
      static_cast<size_t>(starts[starts.size() - 1]) > sparse.features.size()) {
    fail("the sparse matrix is damaged: its indptr must rise from 0 to the number of entries");
  }
  if (sparse.features.size() > 1 && sparse.values.stride != size_of(sparse.values.dtype))
    fail("a sparse matrix's values must be contiguous");
  const auto features = static_cast<int64_t>(sparse.absent.size());
  for (size_t row = 0; row + 1 < starts.size(); ++row) {
    int32_t previous = -1;
    for (auto entry = starts[row], end = starts[row + 1]; entry < end; ++entry) {
      const int32_t feature = sparse.features[static_cast<size_t>(entry)];
      if (feature <= previous || feature >= features) {
        fail("the sparse matrix is damaged: row ", row, " has column index ", feature,
             ", but indices must rise and stay below ", features);
      }
      previous = feature;
    }
  }
}

}  // namespace

void Column::read(Range rows, double* out) const {
  read_rows(*this, rows.size(), [rows](size_t i) { return rows.begin + i; }, out);
}

void Column::read(Span<const RowId> rows, double* out) const {
  read_rows(*this, rows.size(), [rows](size_t i) { return rows[i]; }, out);
}

Table::Table(size_t rows, std::vector<Column> columns) : rows_(rows), columns_(std::move(columns)) {
  check_row_count(rows_);
  is_row_major_ = !columns_.empty() && std::equal(columns_.begin(), columns_.end() - 1,
                                                  columns_.begin() + 1, lie_side_by_side);
}

Table::Table(size_t rows, size_t features, Column first, ptrdiff_t step)
    : rows_(rows),
      columns_(features, first),
      is_row_major_(features > 0 && step == size_of(first.dtype)) {
  check_row_count(rows_);
  for (size_t id = 0; id < features; ++id) columns_[id].data += static_cast<ptrdiff_t>(id) * step;
}

Table::Table(const SparseRows& sparse) : rows_(sparse.row_starts.size() - 1), sparse_(sparse) {
  check_structure(sparse);
  check_row_count(rows_);
}

Table Table::select(Span<const RowId> rows) const {
  const auto is_selected = [](const Column& column) { return column.is_selected; };
  if (!selected_.empty() || std::any_of(columns_.begin(), columns_.end(), is_selected))
    fail("rows can be selected only from a whole table");
  for (const RowId row : rows) {
    if (row >= rows_) fail("row ", row, " is outside a table of ", rows_, " rows");
  }
  Table subset = *this;
  subset.rows_ = rows.size();
  subset.selected_ = rows;
  return subset;
}

void Table::set_column(FeatureId feature, const uint8_t* values) {
  columns_.resize(std::max<size_t>(columns_.size(), feature + 1));
  columns_[feature] = {reinterpret_cast<const std::byte*>(values), 1, Dtype::kU8, kMissing, true};
  is_row_major_ = false;
}

size_t Table::values_per_row() const {
  return sparse_ ? sparse_->features.size() / sparse_->row_starts.size() + 1 : columns_.size();
}

void Table::read(FeatureId feature, Range rows, double* out) const {
  if (selected_.empty() || columns_[feature].is_selected) {
    columns_[feature].read(rows, out);
  } else {
    columns_[feature].read(selected_.slice(rows.begin, rows.size()), out);
  }
}

void Table::read(FeatureId feature, Span<const RowId> rows, double* out) const {
  if (columns_[feature].is_selected) return columns_[feature].read(rows, out);
  std::array<RowId, 256> source{};
  for (size_t first = 0; first < rows.size(); first += source.size()) {
    const size_t count = std::min(source.size(), rows.size() - first);
    for (size_t i = 0; i < count; ++i) source[i] = static_cast<RowId>(source_of(rows[first + i]));
    columns_[feature].read(Span<const RowId>(source.data(), count), out + first);
  }
}

bool Table::read_by_row(Span<const RowId> rows, double* out) const {
  const size_t width = columns_.size();
  if (is_row_major_) {
    const auto run_at = [&](size_t i) {
      return ValueRun{static_cast<const std::byte*>(row_at(rows[i])), width};
    };
    return read_runs(columns_[0], rows.size(), run_at, out);
  }
  std::vector<double> column(rows.size());
  for (FeatureId feature = 0; feature < width; ++feature) {
    read(feature, rows, column.data());
    for (size_t i = 0; i < rows.size(); ++i) out[i * width + feature] = column[i];
  }
  return all_finite({out, rows.size() * width});
}

bool Table::has_rows_of(Dtype dtype) const {
  if (!is_row_major_) return false;
  const Column& first = columns_[0];
  const ptrdiff_t offsets = reinterpret_cast<ptrdiff_t>(first.data) | first.stride;
  return first.dtype == dtype && std::isnan(first.missing) && offsets % size_of(dtype) == 0;
}

void Table::count_stored(Span<const RowId> rows, size_t* starts) const {
  for (const RowId row : rows) prefetch(&sparse_->row_starts[source_of(row)]);
  for (size_t i = 0; i < rows.size(); ++i) starts[i + 1] = starts[i] + entries(rows[i]).size();
}

bool Table::read_stored(Span<const RowId> rows, const size_t* starts, FeatureId* features,
                        double* values) const {
  const Column column = sparse_->values;
  const int32_t* all = sparse_->features.data();
  const auto run_at = [&](size_t i) {
    const Range range = entries(rows[i]);
    prefetch_run(all + range.begin, range.size() * sizeof *all);
    return ValueRun{column.data + static_cast<ptrdiff_t>(range.begin) * column.stride,
                    range.size()};
  };
  const bool is_finite = read_runs(column, rows.size(), run_at, values);
  for (size_t i = 0; i < rows.size(); ++i) {
    const Range range = entries(rows[i]);
    std::copy_n(reinterpret_cast<const FeatureId*>(all) + range.begin, range.size(),
                features + starts[i]);
  }
  return is_finite;
}

double Table::value(FeatureId feature, size_t row) const {
  double cell = 0;
  if (!sparse_) {
    read(feature, Range{row, row + 1}, &cell);
    return cell;
  }
  const Span<const int32_t> features = stored_features(row);
  const int32_t* found =
      std::lower_bound(features.begin(), features.end(), static_cast<int32_t>(feature));
  if (found == features.end() || *found != static_cast<int32_t>(feature)) return absent(feature);
  const auto entry = static_cast<size_t>(found - sparse_->features.data());
  sparse_->values.read(Range{entry, entry + 1}, &cell);
  return cell;
}

Range Table::entries(size_t row) const {
  const size_t source = source_of(row);
  return {static_cast<size_t>(sparse_->row_starts[source]),
          static_cast<size_t>(sparse_->row_starts[source + 1])};
}

Span<const int32_t> Table::stored_features(size_t row) const {
  const Range range = entries(row);
  return sparse_->features.slice(range.begin, range.size());
}

Span<const int32_t> Table::stored(size_t row, std::vector<double>& values) const {
  const Range range = entries(row);
  if (values.size() < range.size()) values.resize(range.size());
  sparse_->values.read(range, values.data());
  return stored_features(row);
}

}  // namespace gradwood
