// A tree as it grows. It makes the splits that it is given, and hands back each new leaf that may
// be split in turn, with what the parameters allow there.
#pragma once

#include <utility>
#include <vector>

#include "grow/constraints.h"
#include "grow/sampling.h"
#include "grow/split_finder.h"

namespace gradwood {

inline std::pair<Bounds, Bounds> bounds_of_children(const OpenLeaf& leaf, const Sums& left,
                                                    int direction, const Regulariser& regulariser) {
  if (direction == 0) return {leaf.bounds, leaf.bounds};
  const auto value = [bounded = regulariser.within(leaf.bounds)](const Sums& sums) {
    return bounded.weight(static_cast<double>(sums.grad), static_cast<double>(sums.hess));
  };
  return divide_bounds(leaf.bounds, direction, (value(left) + value(leaf.sums - left)) / 2);
}

class TreeBuilder {
 public:
  // Begins with the root. Open leaves are appended to `leaves`, from which the caller may take
  // them.
  TreeBuilder(Tree& tree, std::vector<OpenLeaf>& leaves, const Sums& total,
              const TreeParams& params, const Regulariser& regulariser, FeatureSampler& features,
              RandomKey key)
      : tree_(tree),
        leaves_(leaves),
        root_hess_(total.hess),
        params_(params),
        regulariser_(regulariser),
        features_(features) {
    parents_.reserve(tree.nodes.capacity());
    add_leaf(0, 0, total, key, {});
  }

  bool accepts(const Split& split) const {
    return split.exists() && (!params_.prunes_first || regulariser_.is_worth_leaf(split.gain));
  }

  // `leaf` must not lie in `leaves`.
  void make(const OpenLeaf& leaf, const Split& split) {
    const auto left = static_cast<NodeId>(tree_.nodes.size());
    tree_.nodes.emplace_back();
    tree_.nodes.emplace_back();
    Node& node = tree_.nodes[leaf.node];
    node.gain = split.gain;
    node.feature = split.feature;
    node.threshold = split.threshold;
    node.missing_left = split.missing_left;
    node.first_category = static_cast<uint32_t>(tree_.categories->size());
    node.category_count = static_cast<uint32_t>(split.categories.size());
    node.left = left;
    tree_.categories->insert(tree_.categories->end(), split.categories.begin(),
                             split.categories.end());

    const int direction = params_.directions.empty() ? 0 : direction_of(node, params_.directions);
    const auto [of_left, of_right] = bounds_of_children(leaf, split.left, direction, regulariser_);
    add_leaf(leaf.node, leaf.depth + 1, split.left, leaf.path.with(0), of_left);
    add_leaf(leaf.node, leaf.depth + 1, leaf.sums - split.left, leaf.path.with(1), of_right);
  }

 private:
  void add_leaf(NodeId parent, size_t depth, const Sums& sums, RandomKey path, Bounds bounds) {
    const auto id = static_cast<NodeId>(parents_.size());
    parents_.push_back(parent);
    if (depth >= params_.max_depth || !regulariser_.allows_split(sums)) return;
    OpenLeaf& leaf = leaves_.emplace_back(id, parent, depth, sums, path);
    leaf.is_last = depth + 1 == params_.max_depth;
    if (!features_.takes_all() || !params_.interactions.empty())
      leaf.features = features_.of_node(depth, path, allowed_at(id));
    leaf.bounds = bounds;
    leaf.directions = params_.directions;
    leaf.root_hess = root_hess_;
  }

  Marks allowed_at(NodeId id) const {
    if (params_.interactions.empty()) return {};
    std::vector<FeatureId> path;
    for (; id != 0; id = parents_[id]) path.push_back(tree_.nodes[parents_[id]].feature);
    return allowed_after(path, params_, features_.count());
  }

  Tree& tree_;
  std::vector<OpenLeaf>& leaves_;
  const int64_t root_hess_;
  const TreeParams& params_;
  const Regulariser& regulariser_;
  FeatureSampler& features_;
  std::vector<NodeId> parents_;
};

}  // namespace gradwood
