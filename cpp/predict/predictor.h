// Takes blocks of rows through a forest. All the rows of a block move down one level at a time and
// without branches, so that their loads overlap.
#pragma once

#include <cstdint>
#include <vector>

#include "core/span.h"
#include "core/workers.h"
#include "data/table.h"
#include "model/forest.h"
#include "model/link.h"
#include "predict/tile.h"

namespace gradwood {

class Predictor {
 public:
  // The forest must be valid, and outlive the predictor.
  Predictor(const Forest& forest, size_t features);

  // Writes each row's responses in turn, from the first `trees` trees. The identity link gives
  // margins. `offsets` is empty or shaped like the result.
  void predict(const Table& table, Span<const double> offsets, size_t trees, Link link,
               const Workers& workers, double* out) const;

  // Writes, for each row in turn, the node it ends in within each of the first `trees` trees.
  void find_leaves(const Table& table, size_t trees, const Workers& workers, NodeId* out) const;

 private:
  // A leaf is its own left child and sends every row left.
  struct Step {
    double threshold;
    NodeId left;
    uint32_t position : 30;  // of the feature in a tile
    uint32_t missing_right : 1;
    uint32_t by_category : 1;
  };

  template <class Visit>
  void for_tiles(const Table& table, size_t trees, const Workers& workers,
                 const Visit& visit) const;
  void descend(size_t tree, const double* values, size_t count, NodeId* at) const;

  const Forest& forest_;
  UsedFeatures used_;
  std::vector<std::vector<Step>> steps_;
};

}  // namespace gradwood
