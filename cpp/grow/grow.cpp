#include "grow/grow.h"

#include <algorithm>
#include <utility>

#include "grow/constraints.h"
#include "grow/frontier.h"

namespace gradwood {
namespace {

// What the loop knows of a node besides what the tree holds.
struct Bud {
  NodeId parent;
  size_t depth;
  RandomKey path;
  Sums sums;
  Bounds bounds;
  Split split;
};

Marks allowed_at(NodeId id, const std::vector<Bud>& buds, const Tree& tree,
                 const TreeParams& params, size_t features) {
  if (params.interactions.empty()) return {};
  std::vector<FeatureId> path;
  for (; id != 0; id = buds[id].parent) path.push_back(tree.nodes[buds[id].parent].feature);
  return allowed_after(path, params, features);
}

double middle_value(const Sums& left, const Sums& right, const Regulariser& regulariser) {
  const auto value = [&](const Sums& sums) {
    return regulariser.weight(static_cast<double>(sums.grad), static_cast<double>(sums.hess));
  };
  return (value(left) + value(right)) / 2;
}

void apply_split(NodeId id, const TreeParams& params, const Regulariser& regulariser,
                 std::vector<Bud>& buds, Tree& tree) {
  const Bud bud = std::move(buds[id]);
  const Split& split = bud.split;
  Node& node = tree.nodes[id];
  node.gain = split.gain;
  node.feature = split.feature;
  node.threshold = split.threshold;
  node.missing_left = split.missing_left;
  node.first_category = static_cast<uint32_t>(tree.categories.size());
  node.category_count = static_cast<uint32_t>(split.categories.size());
  node.left = static_cast<NodeId>(tree.nodes.size());
  tree.categories.insert(tree.categories.end(), split.categories.begin(), split.categories.end());

  const Sums right = bud.sums - split.left;
  const int direction = direction_of(node, params.directions);
  const double middle =
      direction == 0 ? 0 : middle_value(split.left, right, regulariser.within(bud.bounds));
  const auto [of_left, of_right] = divide_bounds(bud.bounds, direction, middle);
  tree.nodes.resize(tree.nodes.size() + 2);
  buds.push_back({id, bud.depth + 1, bud.path.with(0), split.left, of_left, {}});
  buds.push_back({id, bud.depth + 1, bud.path.with(1), right, of_right, {}});
}

}  // namespace

GrownTree grow(SplitFinder& finder, const Sums& total, const TreeParams& params,
               const Regulariser& regulariser, FeatureSampler& features, RandomKey key) {
  GrownTree grown{{}, {false}};
  Tree& tree = grown.tree;
  std::vector<Bud> buds{{0, 0, key, total, {}, {}}};
  Frontier frontier(params);

  std::vector<Site> sites;
  const auto search_from = [&](size_t first) {
    sites.clear();
    for (auto id = static_cast<NodeId>(first); id < buds.size(); ++id) {
      const Bud& bud = buds[id];
      if (bud.depth >= params.max_depth || !regulariser.allows_split(bud.sums)) continue;
      Marks allowed = allowed_at(id, buds, tree, params, features.count());
      sites.push_back({id, bud.parent, bud.sums, bud.depth + 1 == params.max_depth,
                       features.of_node(bud.depth, bud.path, std::move(allowed)), bud.path,
                       bud.bounds, params.directions});
    }
    std::vector<Split> splits = finder.find(tree, sites);
    for (size_t i = 0; i < sites.size(); ++i) buds[sites[i].node].split = std::move(splits[i]);
  };
  const auto offer = [&](NodeId id) {
    const Split& split = buds[id].split;
    if (!split.exists() || (params.stops_early && !regulariser.is_worth_leaf(split.gain))) return;
    frontier.add(id, buds[id].depth, split.gain);
  };

  search_from(0);
  offer(0);
  for (std::vector<NodeId> batch; !(batch = frontier.next(finder.batch_size())).empty();) {
    const size_t first_child = buds.size();
    for (const NodeId id : batch) apply_split(id, params, regulariser, buds, tree);
    finder.divide(tree, batch);
    search_from(first_child);
    grown.confirmed.resize(buds.size());
    frontier.confirm([&](NodeId id) {
      grown.confirmed[id] = true;
      offer(tree.nodes[id].left);
      offer(tree.nodes[id].right());
    });
  }
  return grown;
}

}  // namespace gradwood
