// The order in which a tree's candidate splits are made.
//
// Under a limit on leaves, the next split is the best one left, which is known only once the last
// one's children have been searched. To give the workers more than one node at a time, the best few
// are tried together, and then confirmed one by one in the strict order. The tree is the one that
// growing a leaf at a time would give; a split tried but never confirmed is pruned.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <tuple>
#include <utility>
#include <vector>

#include "grow/tree_params.h"
#include "model/tree.h"

namespace gradwood {

class Frontier {
 public:
  explicit Frontier(const TreeParams& params)
      : params_(params), splits_left_(params.max_leaves - 1) {}

  void add(NodeId node, size_t depth, double gain) {
    if (!is_limited()) return stack_.push_back(node);
    const bool is_in_turn = params_.is_left_to_right && !params_.best_first;
    waiting_.emplace(Rank{params_.best_first ? 0 : depth, is_in_turn ? 0 : -gain, added_++},
                     Candidate{node, false});
  }

  // The nodes to try next; none when the tree is finished.
  std::vector<NodeId> next(size_t most) {
    constexpr size_t kMostGuesses = 64;
    if (!is_limited()) {
      const size_t rest = stack_.size() - std::min(most, stack_.size());
      tried_.assign(stack_.data() + rest, stack_.data() + stack_.size());
      stack_.resize(rest);
      return tried_;
    }
    most = std::min({most, ceil_div(splits_left_, 4), kMostGuesses});
    std::vector<NodeId> batch;
    for (auto entry = waiting_.begin(); entry != waiting_.end() && batch.size() < most; ++entry) {
      if (!std::exchange(entry->second.is_tried, true)) batch.push_back(entry->second.node);
    }
    return batch;
  }

  // Calls accept(node) for each tried node whose turn has come. It may add the node's children.
  template <class Accept>
  void confirm(const Accept& accept) {
    for (const NodeId node : tried_) accept(node);
    while (splits_left_ > 0 && !waiting_.empty() && waiting_.begin()->second.is_tried) {
      --splits_left_;
      accept(waiting_.extract(waiting_.begin()).mapped().node);
    }
  }

 private:
  using Rank = std::tuple<size_t, double, size_t>;  // lowest first
  struct Candidate {
    NodeId node;
    bool is_tried;
  };

  bool is_limited() const { return params_.max_leaves != kUnlimited; }

  const TreeParams& params_;
  size_t splits_left_;
  size_t added_ = 0;
  std::map<Rank, Candidate> waiting_;

  // Without a limit any order gives the same tree, and newest first holds the fewest histograms.
  std::vector<NodeId> stack_;
  std::vector<NodeId> tried_;
};

}  // namespace gradwood
