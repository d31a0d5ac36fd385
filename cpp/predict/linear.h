// A linear function of encoded rows. Prediction and every step of training share this.
#pragma once

#include <functional>

#include "core/planes.h"
#include "core/workers.h"
#include "model/link.h"
#include "predict/encoder.h"

namespace gradwood {

struct LinearFunction {
  Span<const double> base;          // one for each output
  Span<const double> coefficients;  // output by output
  Span<const double> offsets;       // row by row, one for each output; empty for none
};

// One worker's scratch space for a block of rows.
class alignas(kCacheLine) LinearBlock {
 public:
  LinearBlock(const Encoder& encoder, size_t outputs)
      : tile{std::vector<const void*>(encoder.height())},
        margins(outputs, encoder.height()),
        copy_(encoder.height() * encoder.shape.width) {}

  // Loads at most height() rows, and sets their margins.
  void evaluate(const LinearFunction& function, const Encoder& encoder, Span<const RowId> rows,
                Entries& entries);

  TileRows tile;
  Planes<double> margins;

 private:
  void multiply_tile(const LinearFunction& function, const Encoder::Shape& shape, size_t rows);

  Buffer<double> copy_;
  bool had_entries_ = false;  // then so may the next block, and lent rows would be read in vain
};

// Calls take(rows, responses) for each block of all the rows. The identity link gives margins.
void predict_linear(const LinearFunction& function, const Encoder& encoder, Link link,
                    const Workers& workers,
                    const std::function<void(Range, const Planes<double>&)>& take);

Planes<double> linear_responses(const LinearFunction& function, const Encoder& encoder, Link link,
                                const Workers& workers);

}  // namespace gradwood
