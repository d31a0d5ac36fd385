// The leaves of a forest's tree that has more than two classes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "core/span.h"
#include "model/tree.h"

namespace gradwood {

// For each node, the one class of the rows that end there and have weight, or kMixed or kEmpty.
inline std::vector<uint32_t> sole_classes(size_t nodes, const NodeId* leaves,
                                          Span<const double> labels, Span<const double> weights) {
  constexpr uint32_t kEmpty = UINT32_MAX;
  constexpr uint32_t kMixed = UINT32_MAX - 1;
  std::vector<uint32_t> classes(nodes, kEmpty);
  for (size_t row = 0; row < labels.size(); ++row) {
    const auto label = static_cast<uint32_t>(labels[row]);
    uint32_t& sole = classes[leaves[row]];
    const uint32_t joined = sole == kEmpty || sole == label ? label : kMixed;
    sole = weights[row] > 0 ? joined : sole;
  }
  return classes;
}

// Nearly every leaf of a deep tree has one class, and those of a class share a row of values.
// Splits keep row 0, which is zeros. Returns how many rows there are.
inline size_t assign_value_rows(Tree& tree, size_t classes, const std::vector<uint32_t>& sole) {
  std::vector<uint32_t> shared(classes);
  uint32_t count = 1;
  for (NodeId id = 0; id < tree.nodes.size(); ++id) {
    Node& node = tree.nodes[id];
    if (!node.is_leaf()) continue;
    if (sole[id] < classes && shared[sole[id]] == 0) shared[sole[id]] = count++;
    node.value_row = sole[id] < classes ? shared[sole[id]] : count++;
  }
  return count;
}

inline void to_shares(Span<double> weights, bool votes) {
  if (votes) {
    const double most = *std::max_element(weights.begin(), weights.end());
    for (double& weight : weights) weight = weight == most ? 1 : 0;
  }
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (double& weight : weights) weight /= total;
}

// Gives the tree vector leaves, with each class's share of the weight in a leaf as its values. With
// `votes`, the heaviest class gets all, and classes that tie share it. Each argument has an item
// for each row.
inline void set_class_shares(Tree& tree, size_t classes, bool votes, const NodeId* leaves,
                             Span<const double> labels, Span<const double> weights) {
  const size_t value_rows =
      assign_value_rows(tree, classes, sole_classes(tree.nodes.size(), leaves, labels, weights));
  tree.all_values.resize(value_rows * classes);
  for (size_t row = 0; row < labels.size(); ++row) {
    const size_t first = tree.nodes[leaves[row]].value_row * classes;
    tree.all_values[first + static_cast<size_t>(labels[row])] += weights[row];
  }
  for (size_t row = 1; row < value_rows; ++row)
    to_shares({&tree.all_values[row * classes], classes}, votes);
}

}  // namespace gradwood
