#include "grow/prune.h"

#include <algorithm>

namespace gradwood {

PrunedTree prune(const GrownTree& grown, const Regulariser& regulariser) {
  const std::vector<Node>& nodes = grown.tree.nodes;
  Marks stays(nodes.size());
  for (size_t id = nodes.size(); id-- > 0;) {
    const Node& node = nodes[id];
    const int pays = regulariser.pays_for_leaf(node.gain) ? 1 : 0;
    stays[id] = static_cast<uint8_t>(
        node.is_leaf() ? 0 : grown.confirmed[id] & (pays | stays[node.left] | stays[node.right()]));
  }

  PrunedTree pruned{{}, std::vector<NodeId>(nodes.size())};
  Tree& tree = pruned.tree;
  std::vector<NodeId> sources{0};
  sources.reserve(nodes.size());
  tree.nodes.resize(1 + 2 * static_cast<size_t>(std::count(stays.begin(), stays.end(), 1)));
  tree.categories->reserve(grown.tree.categories->size());
  for (NodeId id = 0; id < sources.size(); ++id) {
    pruned.homes[sources[id]] = id;
    if (stays[sources[id]] == 0) continue;
    Node node = nodes[sources[id]];
    sources.push_back(node.left);
    sources.push_back(node.right());
    const Span<const uint32_t> codes = grown.tree.left_categories(node);
    node.left = static_cast<NodeId>(sources.size() - 2);
    node.first_category = static_cast<uint32_t>(tree.categories->size());
    const auto first = tree.categories->insert(tree.categories->end(), codes.begin(), codes.end());
    std::sort(first, tree.categories->end());
    tree.nodes[id] = node;
  }
  for (size_t id = 0; id < nodes.size(); ++id) {
    if (stays[id] != 0 || nodes[id].is_leaf()) continue;
    pruned.homes[nodes[id].left] = pruned.homes[nodes[id].right()] = pruned.homes[id];
  }
  return pruned;
}

Tree bypass_small_nodes(const Tree& tree, std::vector<int64_t> rows, int64_t fewest) {
  std::vector<NodeId> heirs(tree.nodes.size());
  for (auto id = static_cast<NodeId>(heirs.size()); id-- > 0;) {
    const Node& node = tree.nodes[heirs[id] = id];
    if (node.is_leaf()) continue;
    rows[id] = rows[node.left] + rows[node.right()];
    if (std::min(rows[node.left], rows[node.right()]) < fewest)
      heirs[id] = heirs[rows[node.left] < rows[node.right()] ? node.right() : node.left];
  }
  Tree kept = tree;
  kept.nodes = {tree.nodes[heirs[0]]};
  for (size_t id = 0; id < kept.nodes.size(); ++id) {
    const Node node = kept.nodes[id];
    if (node.is_leaf()) continue;
    kept.nodes[id].left = static_cast<NodeId>(kept.nodes.size());
    kept.nodes.push_back(tree.nodes[heirs[node.left]]);
    kept.nodes.push_back(tree.nodes[heirs[node.right()]]);
  }
  return kept;
}

}  // namespace gradwood
