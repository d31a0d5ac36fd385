// A tree as it grows. It makes the splits that it is given, and hands back each new leaf that may
// be split in turn, with what the parameters allow there.
#pragma once

#include <vector>

#include "grow/sampling.h"
#include "grow/split_finder.h"

namespace gradwood {

class Sapling {
 public:
  // Begins with the root. Sites are appended to `sites`, from which the caller may take them.
  Sapling(Tree& tree, std::vector<Site>& sites, const Sums& total, const TreeParams& params,
          const Regulariser& regulariser, FeatureSampler& features, RandomKey key);

  bool accepts(const Split& split) const {
    return split.exists() && (!params_.stops_early || regulariser_.is_worth_leaf(split.gain));
  }

  // `site` must not lie in `sites`.
  void make(const Site& site, const Split& split);

 private:
  void add_leaf(NodeId parent, size_t depth, const Sums& sums, RandomKey path, Bounds bounds);
  Marks allowed_at(NodeId id) const;

  Tree& tree_;
  std::vector<Site>& sites_;
  const int64_t root_hess_;
  const TreeParams& params_;
  const Regulariser& regulariser_;
  FeatureSampler& features_;
  std::vector<NodeId> parents_;
};

}  // namespace gradwood
