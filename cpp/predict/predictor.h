// Takes blocks of rows through a forest, by bitsets or row by row, whichever costs less. Both add a
// margin's leaves in the order of the trees, and so give the same bits.
#pragma once

#include <cstdint>

#include "core/lazy.h"
#include "core/workers.h"
#include "model/link.h"
#include "predict/bitset_predictor.h"
#include "predict/row_traversal.h"

namespace gradwood {

enum class Traversal : uint8_t { kCheapest, kByBitsets, kByRow };

class Predictor {
 public:
  // The forest must be valid, and outlive the predictor.
  Predictor(const Forest& forest, size_t features);

  // Writes each row's responses in turn, from the first `trees` trees. The identity link gives
  // margins. `offsets` is empty or shaped like the result.
  void predict(const Table& table, Span<const double> offsets, size_t trees, Link link,
               const Workers& workers, double* out, Traversal way = Traversal::kCheapest) const;

  // Writes, for each row in turn, the node it ends in within each of the first `trees` trees.
  void find_leaves(const Table& table, size_t trees, const Workers& workers, NodeId* out) const;

 private:
  // In processor cycles, roughly.
  struct Costs {
    size_t of_block = 0;
    size_t of_bitset_row = 0;
    size_t of_walked_row = 0;
  };

  Costs costs_on(const Table& table) const;
  template <class Visit>
  void for_blocks(const Table& table, Traversal way, const Workers& workers,
                  const Visit& visit) const;

  const Forest& forest_;
  UsedFeatures used_;
  Costs of_trees_;
  bool fits_bitsets_ = true;
  Lazy<BitsetPredictor> bitsets_;
  Lazy<RowTraversal> traversal_;
};

}  // namespace gradwood
