// What is known of each row besides its features.
#pragma once

#include <cstddef>

#include "core/index.h"
#include "core/span.h"

namespace gradwood {

// The rows in some order, cut into runs that belong together.
struct Runs {
  Span<const RowId> rows;
  Span<const RowId> starts;  // of each run in `rows`, with the end

  size_t size() const { return starts.empty() ? 0 : starts.size() - 1; }
  Span<const RowId> operator[](size_t run) const {
    return rows.slice(starts[run], starts[run + 1] - starts[run]);
  }
};

struct Targets {
  Span<const double> labels;   // column by column; a class is its position among the classes
  Span<const double> weights;  // all positive; empty when every row weighs 1
  Span<const double> offsets;  // row by row, one for each output; empty for none
  Span<const RowId> sources;   // each row's number in the user's table; empty if it is the same
  size_t columns = 1;          // of the labels
  Runs runs;                   // queries, or for survival the rows of each time, earliest first

  size_t rows() const { return labels.size() / columns; }
  double weight(size_t row) const { return weights.empty() ? 1 : weights[row]; }
  size_t source_row(size_t row) const { return sources.empty() ? row : sources[row]; }

  // A single column serves every output.
  const double* labels_of(size_t output) const {
    return labels.data() + (columns == 1 ? 0 : output * rows());
  }
};

}  // namespace gradwood
