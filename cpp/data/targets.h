// What is known of each row besides its features.
#pragma once

#include <cstddef>

#include "core/index.h"
#include "core/span.h"

namespace gradwood {

struct Targets {
  Span<const double> labels;   // a class is its position among the classes
  Span<const double> weights;  // all positive; empty when every row weighs 1
  Span<const double> offsets;  // row by row, one for each output; empty for none
  Span<const RowId> sources;   // each row's number in the user's table; empty if it is the same

  size_t rows() const { return labels.size(); }
  double weight(size_t row) const { return weights.empty() ? 1 : weights[row]; }
  size_t source_row(size_t row) const { return sources.empty() ? row : sources[row]; }
};

}  // namespace gradwood
