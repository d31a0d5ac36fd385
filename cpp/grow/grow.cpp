#include "grow/grow.h"

#include <utility>

#include "grow/constraints.h"
#include "grow/frontier.h"

namespace gradwood {
namespace {

// The best splits of the leaves that may yet be split. Their slots are reused, so that a deep tree
// keeps only its edge in memory.
class Buds {
 public:
  struct Bud {
    Site site;
    Split split;
  };

  void put(Site&& site, Split&& split) {
    if (free_.empty()) {
      free_.push_back(static_cast<uint32_t>(buds_.size()));
      buds_.emplace_back();
    }
    if (slots_.size() <= site.node) slots_.resize(2 * size_t{site.node} + 1, kNone);
    Bud& bud = buds_[slots_[site.node] = free_.back()];
    free_.pop_back();
    bud.site = std::move(site);
    bud.split = std::move(split);
  }

  const Bud* find(NodeId node) const {
    return node < slots_.size() && slots_[node] != kNone ? &buds_[slots_[node]] : nullptr;
  }

  // It stays valid until the next put().
  const Bud& take(NodeId node) { return buds_[free_.emplace_back(slots_[node])]; }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  std::vector<Bud> buds_;
  std::vector<uint32_t> slots_;  // of each node
  std::vector<uint32_t> free_;
};

void apply_split(NodeId id, const Split& split, Tree& tree) {
  const auto left = static_cast<NodeId>(tree.nodes.size());
  tree.nodes.emplace_back();
  tree.nodes.emplace_back();
  Node& node = tree.nodes[id];
  node.gain = split.gain;
  node.feature = split.feature;
  node.threshold = split.threshold;
  node.missing_left = split.missing_left;
  node.first_category = static_cast<uint32_t>(tree.categories->size());
  node.category_count = static_cast<uint32_t>(split.categories.size());
  node.left = left;
  tree.categories->insert(tree.categories->end(), split.categories.begin(), split.categories.end());
}

std::pair<Bounds, Bounds> bounds_of_children(const Site& site, const Sums& left, int direction,
                                             const Regulariser& regulariser) {
  if (direction == 0) return {site.bounds, site.bounds};
  const auto value = [bounded = regulariser.within(site.bounds)](const Sums& sums) {
    return bounded.weight(static_cast<double>(sums.grad), static_cast<double>(sums.hess));
  };
  return divide_bounds(site.bounds, direction, (value(left) + value(site.sums - left)) / 2);
}

Marks allowed_at(NodeId id, Span<const NodeId> parents, const Tree& tree, const TreeParams& params,
                 size_t features) {
  if (params.interactions.empty()) return {};
  std::vector<FeatureId> path;
  for (; id != 0; id = parents[id]) path.push_back(tree.nodes[parents[id]].feature);
  return allowed_after(path, params, features);
}

}  // namespace

GrownTree grow(SplitFinder& finder, const Sums& total, const TreeParams& params,
               const Regulariser& regulariser, FeatureSampler& features, RandomKey key) {
  GrownTree grown{{}, {0}};
  Tree& tree = grown.tree;
  tree.nodes.reserve(finder.expected_nodes());
  std::vector<NodeId> parents;
  std::vector<Site> sites;
  Buds buds;
  Frontier frontier(params);

  const auto add_leaf = [&](NodeId parent, size_t depth, const Sums& sums, RandomKey path,
                            Bounds bounds) {
    const auto id = static_cast<NodeId>(parents.size());
    parents.push_back(parent);
    if (depth >= params.max_depth || !regulariser.allows_split(sums)) return;
    Marks allowed =
        features.of_node(depth, path, allowed_at(id, parents, tree, params, features.count()));
    sites.push_back({id, parent, depth, sums, depth + 1 == params.max_depth, std::move(allowed),
                     path, bounds, params.directions, total.hess});
  };
  const auto search = [&] {
    std::vector<Split> splits = finder.find(tree, sites);
    for (size_t i = 0; i < sites.size(); ++i) {
      const bool is_stopped = params.stops_early && !regulariser.is_worth_leaf(splits[i].gain);
      if (splits[i].exists() && !is_stopped) buds.put(std::move(sites[i]), std::move(splits[i]));
    }
    sites.clear();
  };
  const auto offer = [&](NodeId id) {
    if (const Buds::Bud* bud = buds.find(id)) frontier.add(id, bud->site.depth, bud->split.gain);
  };

  add_leaf(0, 0, total, key, {});
  search();
  offer(0);
  for (std::vector<NodeId> batch; !(batch = frontier.next(finder.batch_size())).empty();) {
    for (const NodeId id : batch) {
      const auto& [site, split] = buds.take(id);
      apply_split(id, split, tree);
      const auto [of_left, of_right] = bounds_of_children(
          site, split.left, direction_of(tree.nodes[id], params.directions), regulariser);
      add_leaf(id, site.depth + 1, split.left, site.path.with(0), of_left);
      add_leaf(id, site.depth + 1, site.sums - split.left, site.path.with(1), of_right);
    }
    finder.divide(tree, batch);
    search();
    grown.confirmed.resize(tree.nodes.size());
    frontier.confirm([&](NodeId id) {
      grown.confirmed[id] = 1;
      offer(tree.nodes[id].left);
      offer(tree.nodes[id].right());
    });
  }
  return grown;
}

}  // namespace gradwood
