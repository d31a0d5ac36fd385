// Follows each row's own path, which suits a few rows or huge trees. Some hundreds of walks, each
// of one row in one tree, take a step in turn, with no branch on its side, so that their loads
// overlap.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "core/planes.h"
#include "predict/tile.h"

namespace gradwood {

class RowTraversal {
  struct Walk {
    uint32_t step;
    uint16_t row;
    uint16_t place;  // among the ends
  };

 public:
  // One worker's space, for blocks of so many rows.
  struct Scratch {
    Scratch(const RowTraversal& traversal, const Table& table, size_t height);

    Tile tile;
    std::vector<Walk> walks;
    std::vector<uint32_t> ends;
  };

  // The forest and `used` must outlive this.
  RowTraversal(const Forest& forest, const UsedFeatures& used);

  // Both take a block of rows through the first `trees` trees.
  void add_leaves(const Table& table, Range rows, size_t trees, Scratch& scratch,
                  Planes<double>& margins) const;
  void find_leaves(const Table& table, Range rows, size_t trees, Scratch& scratch,
                   NodeId* by_row) const;

 private:
  // A node, in a quarter of a cache line. A leaf tests the tile's column of missing values and
  // leads to itself.
  struct Step {
    double number;  // a threshold, a place in sets_, or a leaf's value or value_row
    uint32_t left;
    int32_t slot;  // twice the feature's position, plus 1 if missing values go right; inverted for
                   // a set
  };

  // All that a short walk needs of a tree, so that it need not fetch the tree itself.
  struct Root {
    uint32_t step;
    uint32_t depth;
    uint32_t output : 31;
    uint32_t has_vector_leaves : 1;
  };

  static constexpr size_t kTreesAtOnce = 24;  // for a single row
  static constexpr size_t kLastTrees = 8;

  bool leaves_set(const Step& step, double value) const;
  void add_leaf(size_t tree, uint32_t end, size_t row, Planes<double>& margins) const;
  template <class GoesRight>
  void walk_row(size_t row, size_t trees, const GoesRight& goes_right,
                Planes<double>& margins) const;
  void walk_one_row(const double* values, size_t height, size_t trees,
                    Planes<double>& margins) const;
  template <class Value>
  void walk_in_place(const Table& table, Range rows, size_t trees, Planes<double>& margins) const;
  template <class Visit>
  void walk(Range rows, size_t trees, Scratch& scratch, const Visit& visit) const;
  size_t advance(Span<Walk> walks, const double* values, size_t height) const;
  size_t retire(Span<Walk> walks, uint32_t* ends) const;

  const Forest& forest_;
  const UsedFeatures& used_;
  std::vector<Step> steps_;
  std::vector<Span<const uint32_t>> sets_;
  std::vector<Root> roots_;          // with the last repeated, to fill a row's last group of trees
  std::vector<FeatureId> features_;  // of each slot
  std::vector<FeatureId> ahead_;     // one for each cache line of a row that a walk may read
  bool has_vector_leaves_ = false;
  bool is_wide_ = false;  // whether a row has more to copy than its walks would read
};

}  // namespace gradwood
