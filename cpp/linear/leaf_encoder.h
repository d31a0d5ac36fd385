// A forest as a linear function: each node of an output's trees is a term, and a row has an entry
// of 1 for each leaf that it ends in.
#pragma once

#include <vector>

#include "model/forest.h"
#include "predict/encoder.h"

namespace gradwood {

class LeafEncoder final : public Encoder {
 public:
  // `leaves` is from Predictor::find_leaves() for all the trees. Both must outlive this.
  LeafEncoder(const Forest& forest, size_t rows, Span<const NodeId> leaves);

  void load(Span<const RowId> rows, double* tile, Entries& entries) const override;

  // The forest with a function of these terms added to it, and then made monotone.
  Forest plus(Span<const double> base, Span<const double> coefficients,
              Span<const int8_t> directions) const;

  // Changes the coefficients to what plus() makes of them.
  void hold_monotone(Span<double> coefficients, Span<const int8_t> directions) const;

 private:
  struct Place {
    size_t tree;
    TermId first_term;
  };

  const Forest& forest_;
  Span<const NodeId> leaves_;
  std::vector<std::vector<Place>> places_;  // of each output's trees
  size_t entries_per_row_ = 0;
};

}  // namespace gradwood
