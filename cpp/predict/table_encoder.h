// A table's rows as the terms of terms.h. A missing value or a category is 0 in the tile and has an
// entry of 1, and a sparse table has only entries.
#pragma once

#include <vector>

#include "data/table.h"
#include "predict/encoder.h"

namespace gradwood {

class TableEncoder final : public Encoder {
 public:
  // The table and the terms must outlive this.
  TableEncoder(const Table& table, const Terms& terms);

  void load(Span<const RowId> rows, double* tile, Entries& entries) const override;
  bool lend(Span<const RowId> rows, TileRows& tile) const override;

  const Terms& terms() const { return terms_; }

 private:
  void load_dense(Span<const RowId> rows, double* tile, Entries& entries) const;
  void load_sparse(Span<const RowId> rows, Entries& entries) const;
  void append(FeatureId feature, double value, Entries& entries) const;

  const Table& table_;
  const Terms& terms_;
  std::vector<const Terms::Category*> category_of_;  // each feature, or null
  std::vector<FeatureId> never_absent_;  // of a sparse table: those where absent means a term too
};

}  // namespace gradwood
