// Trees that add up. A margin is its base, plus the row's offset, plus each tree's leaf in turn.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "core/planes.h"
#include "core/workers.h"
#include "model/tree.h"

namespace gradwood {

struct Forest {
  std::vector<double> base;  // one for each output
  std::vector<Tree> trees;   // by round

  size_t outputs() const { return base.size(); }
  size_t nodes() const {
    size_t count = 0;
    for (const Tree& tree : trees) count += tree.nodes.size();
    return count;
  }
  size_t rounds() const { return trees.empty() ? 0 : size_t{trees.back().round} + 1; }

  // The margins that a tree adds to, and what a node adds to one of those.
  Range outputs_of(const Tree& tree) const {
    return tree.has_vector_leaves() ? Range{0, outputs()}
                                    : Range{tree.output, size_t{tree.output} + 1};
  }
  template <class AnyTree>
  auto& value(AnyTree& tree, NodeId id, size_t output) const {
    auto& node = tree.nodes[id];
    return tree.has_vector_leaves() ? tree.all_values[node.value_row * outputs() + output]
                                    : node.value;
  }
  const double* value_row(const Tree& tree, size_t row) const {
    return &tree.all_values[row * outputs()];
  }

  void add_leaf(const Tree& tree, NodeId leaf, size_t row, Planes<double>& margins) const {
    const Node& node = tree.nodes[leaf];
    const double* values = tree.has_vector_leaves() ? value_row(tree, node.value_row) : &node.value;
    const auto [first, end] = outputs_of(tree);
    for (size_t output = first; output < end; ++output) margins[output][row] += *values++;
  }

  // Multiplies what the trees add to each margin.
  void scale(Span<const double> factors, const Workers& workers = Workers(1)) {
    workers.for_each(trees.size(), 2 * nodes(), [&](size_t index, size_t) {
      Tree& tree = trees[index];
      if (!tree.has_vector_leaves()) {
        for (Node& node : tree.nodes) node.value *= factors[tree.output];
      }
      for (size_t first = 0; first < tree.all_values.size(); first += outputs()) {
        for (size_t output = 0; output < outputs(); ++output)
          tree.all_values[first + output] *= factors[output];
      }
    });
  }

  // How many trees the first `count` rounds have.
  size_t trees_in(size_t count) const {
    const auto is_early = [count](const Tree& tree) { return tree.round < count; };
    return static_cast<size_t>(std::partition_point(trees.begin(), trees.end(), is_early) -
                               trees.begin());
  }
};

}  // namespace gradwood
