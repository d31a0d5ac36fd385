// A forest's tree grows until it has learnt its rows by heart, so on those rows a column of noise
// gains as much as any. The rows that the tree did not draw tell the two apart.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "core/span.h"
#include "data/targets.h"
#include "model/tree.h"

namespace gradwood {

// The top of a tree. A node below it counts as its last ancestor there.
struct Crown {
  explicit Crown(Tree& tree) : place_of(tree.nodes.size()) {
    constexpr double kLeastShare = 1.0 / 256;
    const double least = kLeastShare * tree.nodes[0].cover;
    for (NodeId id = 0; id < tree.nodes.size(); ++id) {
      Node& node = tree.nodes[id];
      if (node.is_leaf()) continue;
      const bool is_measured = node.cover >= least;
      if (is_measured) splits.push_back(id);
      place_of[node.left] = is_measured ? places++ : place_of[id];
      place_of[node.right()] = is_measured ? places++ : place_of[id];
      node.gain = 0;
    }
  }

  std::vector<uint32_t> place_of;  // each node
  std::vector<NodeId> splits;      // parents first
  uint32_t places = 1;
};

// A gain is a squared difference between two children's means. This replaces one of the two factors
// by the difference on the rows left out, which makes the gain 0 on average for noise, and so
// sometimes negative. `drawn` has each row's weight in the tree. Splits of a tiny share of the rows
// are too many to be worth the time, and get no gain.
inline void measure_gains_out_of_bag(Tree& tree, const Targets& targets, size_t classes,
                                     const NodeId* leaves, Span<const double> drawn) {
  const Crown crown(tree);
  // For each place, the drawn rows' and then the others': the weight, and each output's sum.
  const size_t width = 1 + (classes > 2 ? classes : 1);
  std::vector<double> sums(2 * width * crown.places);
  const auto sums_of = [&](NodeId id) { return &sums[2 * width * crown.place_of[id]]; };
  const double* labels = targets.labels_of(tree.output);
  for (size_t row = 0; row < drawn.size(); ++row) {
    const size_t is_left_out = drawn[row] == 0 ? 1 : 0;
    const double weight = std::array{drawn[row], targets.weight(row)}[is_left_out];
    double* own = sums_of(leaves[row]) + is_left_out * width;
    own[0] += weight;
    if (classes > 2) own[1 + static_cast<size_t>(labels[row])] += weight;
    if (classes <= 2) own[1] += weight * (labels[row] - labels[0]);
  }
  for (auto id = crown.splits.rbegin(); id != crown.splits.rend(); ++id) {
    Node& node = tree.nodes[*id];
    const double* left = sums_of(node.left);
    const double* right = sums_of(node.right());
    for (size_t i = 0; i < 2 * width; ++i) sums_of(*id)[i] = left[i] + right[i];
    if (left[0] == 0 || right[0] == 0 || left[width] == 0 || right[width] == 0) continue;
    double product = 0;
    for (size_t i = 1; i < width; ++i) {
      product += (left[i] / left[0] - right[i] / right[0]) *
                 (left[width + i] / left[width] - right[width + i] / right[width]);
    }
    node.gain = product / 2 / (1 / left[0] + 1 / right[0]);
  }
}

}  // namespace gradwood
