#include "grow/grow.h"

#include <utility>

#include "grow/frontier.h"
#include "grow/tree_builder.h"

namespace gradwood {
namespace {

// The best splits of the leaves that may yet be split. Their slots are reused, so that a deep tree
// keeps only its edge in memory.
class Candidates {
 public:
  struct Candidate {
    OpenLeaf leaf;
    Split split;
  };

  explicit Candidates(size_t nodes) : slots_(nodes, kNone) { candidates_.reserve(nodes / 4); }

  void put(OpenLeaf&& leaf, Split&& split) {
    if (free_.empty()) {
      free_.push_back(static_cast<uint32_t>(candidates_.size()));
      candidates_.emplace_back();
    }
    if (slots_.size() <= leaf.node) slots_.resize(2 * size_t{leaf.node} + 1, kNone);
    Candidate& candidate = candidates_[slots_[leaf.node] = free_.back()];
    free_.pop_back();
    candidate.leaf = std::move(leaf);
    candidate.split = std::move(split);
  }

  const Candidate* find(NodeId node) const {
    return node < slots_.size() && slots_[node] != kNone ? &candidates_[slots_[node]] : nullptr;
  }

  // It stays valid until the next put().
  const Candidate& take(NodeId node) { return candidates_[free_.emplace_back(slots_[node])]; }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;

  std::vector<Candidate> candidates_;
  std::vector<uint32_t> slots_;  // of each node
  std::vector<uint32_t> free_;
};

}  // namespace

GrownTree grow(SplitFinder& finder, const Sums& total, const TreeParams& params,
               const Regulariser& regulariser, FeatureSampler& features, RandomKey key) {
  GrownTree grown{{}, {0}};
  Tree& tree = grown.tree;
  tree.nodes.reserve(finder.expected_nodes());
  std::vector<OpenLeaf> leaves;
  leaves.reserve(finder.expected_nodes() / 4);
  TreeBuilder builder(tree, leaves, total, params, regulariser, features, key);
  Candidates candidates(finder.expected_nodes());
  Frontier frontier(params);

  const auto search = [&] {
    std::vector<Split> splits = finder.find(tree, leaves);
    for (size_t i = 0; i < leaves.size(); ++i) {
      if (builder.accepts(splits[i])) candidates.put(std::move(leaves[i]), std::move(splits[i]));
    }
    leaves.clear();
  };
  const auto offer = [&](NodeId id) {
    if (const Candidates::Candidate* candidate = candidates.find(id))
      frontier.add(id, candidate->leaf.depth, candidate->split.gain);
  };

  search();
  offer(0);
  for (std::vector<NodeId> batch; !(batch = frontier.next(finder.batch_size())).empty();) {
    for (const NodeId id : batch) {
      const auto& [leaf, split] = candidates.take(id);
      builder.make(leaf, split);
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
  std::vector<OpenLeaf> leaves;
  TreeBuilder builder(tree, leaves, total, params, regulariser, features, key);
  for (Split split; !leaves.empty();) {
    const OpenLeaf leaf = std::move(leaves.back());
    leaves.pop_back();
    finder.find_one(leaf, split);
    if (!builder.accepts(split)) continue;
    const size_t waiting = leaves.size();
    builder.make(leaf, split);
    finder.divide(tree, {&leaf.node, 1});
    if (finder.wants_left_first(tree.nodes[leaf.node].left) && leaves.size() == waiting + 2)
      std::swap(leaves[waiting], leaves[waiting + 1]);
  }
  grown.confirmed.assign(tree.nodes.size(), 1);
  return grown;
}

}  // namespace gradwood
