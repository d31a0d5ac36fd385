#include "grow/grow.h"

#include <utility>

#include "grow/frontier.h"
#include "grow/sapling.h"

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

}  // namespace

GrownTree grow(SplitFinder& finder, const Sums& total, const TreeParams& params,
               const Regulariser& regulariser, FeatureSampler& features, RandomKey key) {
  GrownTree grown{{}, {0}};
  Tree& tree = grown.tree;
  tree.nodes.reserve(finder.expected_nodes());
  std::vector<Site> sites;
  Sapling sapling(tree, sites, total, params, regulariser, features, key);
  Buds buds;
  Frontier frontier(params);

  const auto search = [&] {
    std::vector<Split> splits = finder.find(tree, sites);
    for (size_t i = 0; i < sites.size(); ++i) {
      if (sapling.accepts(splits[i])) buds.put(std::move(sites[i]), std::move(splits[i]));
    }
    sites.clear();
  };
  const auto offer = [&](NodeId id) {
    if (const Buds::Bud* bud = buds.find(id)) frontier.add(id, bud->site.depth, bud->split.gain);
  };

  search();
  offer(0);
  for (std::vector<NodeId> batch; !(batch = frontier.next(finder.batch_size())).empty();) {
    for (const NodeId id : batch) {
      const auto& [site, split] = buds.take(id);
      sapling.make(site, split);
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

GrownTree grow_depth_first(NodeFinder& finder, const Sums& total, const TreeParams& params,
                           const Regulariser& regulariser, FeatureSampler& features,
                           RandomKey key) {
  if (params.max_leaves != kUnlimited)
    return grow(finder, total, params, regulariser, features, key);
  GrownTree grown;
  Tree& tree = grown.tree;
  tree.nodes.reserve(finder.expected_nodes());
  std::vector<Site> sites;
  Sapling sapling(tree, sites, total, params, regulariser, features, key);
  for (Split split; !sites.empty();) {
    const Site site = std::move(sites.back());
    sites.pop_back();
    finder.find_one(site, split);
    if (!sapling.accepts(split)) continue;
    const size_t waiting = sites.size();
    sapling.make(site, split);
    finder.divide(tree, {&site.node, 1});
    if (finder.wants_left_first(tree.nodes[site.node].left) && sites.size() == waiting + 2)
      std::swap(sites[waiting], sites[waiting + 1]);
  }
  grown.confirmed.assign(tree.nodes.size(), 1);
  return grown;
}

}  // namespace gradwood
