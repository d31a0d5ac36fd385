#include "predict/table_encoder.h"

#include <cmath>
#include <utility>

#include "core/buffer.h"
#include "core/error.h"

namespace gradwood {

TableEncoder::TableEncoder(const Table& table, const Terms& terms)
    : Encoder({table.rows(), terms.count, table.is_sparse() ? 0 : table.features(),
               table.values_per_row()}),
      table_(table),
      terms_(terms),
      category_of_(terms.features()) {
  if (table.features() != terms.features())
    fail("the table has ", table.features(), " features, but the model has ", terms.features());
  for (const Terms::Category& category : terms.categories)
    category_of_[category.feature] = &category;
  for (FeatureId id = 0; table.is_sparse() && id < table.features(); ++id) {
    if (category_of_[id] != nullptr || table.absent(id) != 0) never_absent_.push_back(id);
  }
}

void TableEncoder::load(Span<const RowId> rows, double* tile, Entries& entries) const {
  table_.is_sparse() ? load_sparse(rows, entries) : load_dense(rows, tile, entries);
}

// Short rows are quicker to copy, since they are fetched ahead of the copying.
bool TableEncoder::lend(Span<const RowId> rows, TileRows& tile) const {
  constexpr size_t kLeastWidth = 128;
  if (shape.width < kLeastWidth || !terms_.categories.empty()) return false;
  tile.are_floats = table_.has_rows_of(Dtype::kF32);
  if (!tile.are_floats && !table_.has_rows_of(Dtype::kF64)) return false;
  for (size_t i = 0; i < rows.size(); ++i) prefetch(tile.starts[i] = table_.row_at(rows[i]));
  return true;
}

void TableEncoder::append(FeatureId feature, double value, Entries& entries) const {
  if (std::isinf(value)) {
    fail("column '", terms_.names[feature], "' holds ", value,
         ", which a linear model cannot take; replace it with NaN or a finite value");
  }
  const Terms::Category* category = category_of_[feature];
  const bool is_number = category == nullptr && !std::isnan(value);
  TermId term = is_number ? feature : terms_.missing(feature);
  if (category != nullptr && value >= 0 && value < static_cast<double>(category->count))
    term = category->first_category + static_cast<TermId>(value);
  entries.terms.push_back(term);
  entries.values.push_back(is_number ? value : 1);
}

void TableEncoder::load_dense(Span<const RowId> rows, double* tile, Entries& entries) const {
  const size_t width = shape.width;
  const bool has_missing = !table_.read_by_row(rows, tile);
  if (!has_missing && terms_.categories.empty()) return entries.clear(rows.size());
  entries.clear(0);
  for (double* row = tile; row < tile + rows.size() * width; row += width) {
    for (const Terms::Category& category : terms_.categories)
      append(category.feature, std::exchange(row[category.feature], 0), entries);
    for (FeatureId id = 0; has_missing && id < width; ++id) {
      if (!std::isfinite(row[id])) append(id, std::exchange(row[id], 0), entries);
    }
    entries.starts.push_back(entries.terms.size());
  }
}

void TableEncoder::load_sparse(Span<const RowId> rows, Entries& entries) const {
  entries.starts.assign(rows.size() + 1, 0);
  table_.count_stored(rows, entries.starts.data());
  entries.terms.resize(entries.starts.back());
  entries.values.resize(entries.starts.back());
  const bool is_finite =
      table_.read_stored(rows, entries.starts.data(), entries.terms.data(), entries.values.data());
  if (never_absent_.empty() && is_finite) return;

  const Entries stored = entries;
  entries.clear(0);
  for (size_t i = 0; i < rows.size(); ++i) {
    auto next = never_absent_.begin();
    const auto append_absent_before = [&](size_t feature) {
      for (; next != never_absent_.end() && *next <= feature; ++next) {
        if (*next < feature) append(*next, table_.absent(*next), entries);
      }
    };
    for (size_t entry = stored.starts[i]; entry < stored.starts[i + 1]; ++entry) {
      append_absent_before(stored.terms[entry]);
      append(stored.terms[entry], stored.values[entry], entries);
    }
    append_absent_before(terms_.features());
    entries.starts.push_back(entries.terms.size());
  }
}

}  // namespace gradwood
