// Takes 512 rows through a tree at once, as sets of bits. A split divides its node's set by the
// answer to its test, whatever the tree's shape, so a tree costs a few vector instructions for each
// node, and no gather. The leaves' sets are then turned into each row's leaf number.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "core/planes.h"
#include "model/forest.h"
#include "predict/split_tests.h"

namespace gradwood {

class BitsetPredictor {
 public:
  static constexpr size_t kMostLeaves = size_t{1} << 16U;

  // One worker's space.
  struct Scratch {
    explicit Scratch(const BitsetPredictor& predictor)
        : answers(predictor.tests_->answer_count()),
          reached(predictor.most_leaves_),
          by_row(predictor.trees_of_.empty() ? RowSet::kRows * predictor.forest_.outputs() : 0) {}

    Buffer<RowSet> answers;
    Buffer<RowSet> reached;
    Buffer<double> by_row;  // the margins, for vector leaves
  };

  // The forest must outlive this, and have no tree of more than kMostLeaves.
  BitsetPredictor(const Forest& forest, size_t features);

  // Both take at most RowSet::kRows rows through the first `trees` trees.
  void add_leaves(const Table& table, Range rows, size_t trees, Scratch& scratch,
                  Planes<double>& margins) const;
  void find_leaves(const Table& table, Range rows, size_t trees, Scratch& scratch,
                   NodeId* by_row) const;

 private:
  using Numbers = std::array<uint16_t, RowSet::kRows>;

  // A left child keeps its parent's number.
  struct Fork {
    SplitTests::Answers left;
    uint32_t number;
  };

  // In a shallow tree, a leaf's number has a bit for each depth, which is set for a turn to the
  // right. In any other, the right child of the nth split gets the number n.
  struct Plan {
    size_t first_fork;
    size_t first_leaf;
    size_t forks;
    std::array<uint8_t, 8> widths;  // the forks at each depth of a shallow tree, or else zeros
  };

  void plan(const Tree& tree, DistinctTests& tests);
  void route(size_t tree, Scratch& scratch, Numbers& numbers) const;
  void add_output(Span<const size_t> trees, size_t rows, Scratch& scratch, double* margins) const;
  void add_vectors(size_t trees, size_t rows, Scratch& scratch, Planes<double>& margins) const;

  const Forest& forest_;
  std::optional<SplitTests> tests_;
  std::vector<Plan> plans_;
  std::vector<Fork> forks_;
  std::vector<NodeId> nodes_;                  // of each leaf
  std::vector<double> values_;                 // of each leaf, or its value_row
  std::vector<std::vector<size_t>> trees_of_;  // each output; empty if any has vector leaves
  size_t most_leaves_ = 1;
};

}  // namespace gradwood
