// Rows as a linear function sees them, a block at a time and with no copy of the table: a dense
// tile for the first terms, and lists of entries for the others.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "core/span.h"
#include "model/terms.h"

namespace gradwood {

struct Entries {
  std::vector<TermId> terms;
  std::vector<double> values;
  std::vector<size_t> starts;  // of each list, with the end
  size_t lists_per_row = 1;    // one for all outputs, or one for each

  Range of(size_t row, size_t output) const {
    const size_t list = lists_per_row == 1 ? row : row * lists_per_row + output;
    return {starts[list], starts[list + 1]};
  }

  void clear(size_t rows) {
    terms.clear();
    values.clear();
    starts.assign(rows + 1, 0);
  }
};

// Where each row of a tile is.
struct TileRows {
  std::vector<const void*> starts;
  bool are_floats = false;  // or else doubles

  // Calls kernel(row_at), where row_at(i) is an array of the rows' type.
  template <class Kernel>
  void visit(const Kernel& kernel) const {
    const void* const* const all = starts.data();
    if (are_floats) return kernel([all](size_t i) { return static_cast<const float*>(all[i]); });
    kernel([all](size_t i) { return static_cast<const double*>(all[i]); });
  }
};

class Encoder {
 public:
  struct Shape {
    size_t rows = 0;
    size_t terms = 0;
    size_t width = 0;           // of the tile
    size_t values_per_row = 0;  // roughly
  };

  explicit Encoder(const Shape& given) : shape(given) {}
  virtual ~Encoder() = default;

  // How many rows to load at once, so that a tile stays in cache.
  size_t height() const { return std::clamp<size_t>(4096 / (shape.width + 1), 16, 128); }

  // Writes the tile row by row.
  virtual void load(Span<const RowId> rows, double* tile, Entries& entries) const = 0;

  // Points at rows that, if they prove finite, are their own tile and have no entries. Returns
  // false if the rows are not stored so.
  virtual bool lend(Span<const RowId> /*rows*/, TileRows& /*tile*/) const { return false; }

  const Shape shape;
};

}  // namespace gradwood
