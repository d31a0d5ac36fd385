// A tree as it grows. It makes the splits that it is given, and hands back each new leaf that may
// be split in turn, with what the parameters allow there.
#pragma once

#include <vector>

#include "grow/sampling.h"
#include "grow/split_finder.h"

namespace gradwood {

class TreeBuilder {
 public:
  // Begins with the root. Open leaves are appended to `leaves`, from which the caller may take
  // them.
  TreeBuilder(Tree& tree, std::vector<OpenLeaf>& leaves, const Sums& total,
              const TreeParams& params, const Regulariser& regulariser, FeatureSampler& features,
              RandomKey key);

  bool accepts(const Split& split) const {
    return split.exists() && (!params_.prunes_first || regulariser_.is_worth_leaf(split.gain));
  }

  // `leaf` must not lie in `leaves`.
  void make(const OpenLeaf& leaf, const Split& split);

 private:
  void add_leaf(NodeId parent, size_t depth, const Sums& sums, RandomKey path, Bounds bounds);
  Marks allowed_at(NodeId id) const;

  Tree& tree_;
  std::vector<OpenLeaf>& leaves_;
  const int64_t root_hess_;
  const TreeParams& params_;
  const Regulariser& regulariser_;
  FeatureSampler& features_;
  std::vector<NodeId> parents_;
};

}  // namespace gradwood
