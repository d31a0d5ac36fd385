// The global proposal of the approximate method: cuts at quantiles, weighted by one tree's
// hessians.
#pragma once

#include "binning/column_blocks.h"
#include "grow/fixed_gradients.h"

namespace gradwood {

// Between two cuts lies at most `epsilon` of the weight, besides that of the value at the first.
// `sampled` is 1 for the rows that count, or empty for all.
Cuts propose_cuts(const Table& table, const ColumnBlocks& blocks, const FixedGradients& gradients,
                  Span<const uint8_t> sampled, double epsilon, const Workers& workers);

}  // namespace gradwood
