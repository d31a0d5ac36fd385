// The user's table, read in place: dense columns of any real type and stride, or sparse rows.
// Everything is read as doubles, with NaN for a missing value and a category as its code.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include "core/index.h"
#include "core/span.h"

namespace gradwood {

constexpr double kMissing = std::numeric_limits<double>::quiet_NaN();

enum class Dtype : uint8_t { kF16, kF32, kF64, kI8, kI16, kI32, kI64, kU8, kU16, kU32, kU64 };

struct Column {
  const std::byte* data = nullptr;
  ptrdiff_t stride = 0;  // in bytes
  Dtype dtype = Dtype::kF64;
  double missing = kMissing;  // a number that means a missing value
  bool is_selected = false;   // whether it holds just the rows that its table selects

  void read(Range rows, double* out) const;
  void read(Span<const RowId> rows, double* out) const;
};

// Compressed sparse rows, with each row's features in ascending order.
struct SparseRows {
  Span<const int64_t> row_starts;
  Span<const int32_t> features;
  Column values;
  Span<const double> absent;  // for each feature, the value of an entry that is not stored
};

class Table {
 public:
  Table(size_t rows, std::vector<Column> columns);
  explicit Table(const SparseRows& sparse);

  // A matrix: columns like the `first`, each so many bytes after the last.
  Table(size_t rows, size_t features, Column first, ptrdiff_t step);

  // The given rows only, without copying any values. `rows` must outlive the result.
  Table select(Span<const RowId> rows) const;

  // A dense table with one more column, or with another in place of one. `values` has a byte for
  // each of this table's rows, so no rows may be selected afterwards.
  void set_column(FeatureId feature, const uint8_t* values);

  size_t rows() const { return rows_; }
  size_t features() const { return sparse_ ? sparse_->absent.size() : columns_.size(); }
  bool is_sparse() const { return sparse_.has_value(); }

  // The mean number of values held for a row, rounded up.
  size_t values_per_row() const;

  // One cell, slowly.
  double value(FeatureId feature, size_t row) const;

  // For dense tables.
  void read(FeatureId feature, Range rows, double* out) const;
  void read(FeatureId feature, Span<const RowId> rows, double* out) const;
  bool read_by_row(Span<const RowId> rows, double* out) const;  // true if all are finite

  // Whether the table is a matrix of floats or of doubles, row by row, whose only missing values
  // are NaN. Then each row_at() is an array of them.
  bool has_rows_of(Dtype dtype) const;
  const void* row_at(size_t row) const {
    return columns_[0].data + static_cast<ptrdiff_t>(source_of(row)) * columns_[0].stride;
  }

  // For sparse tables. stored() returns the row's features and puts their values in `values`.
  double absent(FeatureId feature) const { return sparse_->absent[feature]; }
  Span<const int32_t> stored_features(size_t row) const;
  Span<const int32_t> stored(size_t row, std::vector<double>& values) const;

  // The first sets where each row's entries end, after starts[0]; the second copies them there,
  // and returns whether all are finite.
  void count_stored(Span<const RowId> rows, size_t* starts) const;
  bool read_stored(Span<const RowId> rows, const size_t* starts, FeatureId* features,
                   double* values) const;

 private:
  size_t source_of(size_t row) const { return selected_.empty() ? row : selected_[row]; }
  Range entries(size_t row) const;

  size_t rows_;
  std::vector<Column> columns_;
  bool is_row_major_ = false;
  std::optional<SparseRows> sparse_;
  Span<const RowId> selected_;  // empty for all rows
};

}  // namespace gradwood
