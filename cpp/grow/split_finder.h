// What the growth loop asks of a method of finding splits.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "core/random.h"
#include "core/span.h"
#include "grow/regulariser.h"
#include "grow/sums.h"
#include "model/tree.h"

namespace gradwood {

struct Split {
  double gain = 0;  // before the leaf penalty, in the units of the sums; 0 for no split
  FeatureId feature = 0;
  double threshold = kNoThreshold;
  std::vector<uint32_t> categories;  // that go left, in any order
  bool missing_left = false;
  Sums left;

  bool exists() const { return gain > 0; }

  // Missing values count as the category after a feature's own.
  void send_left(uint32_t category, uint32_t missing) {
    if (category == missing) {
      missing_left = true;
    } else {
      categories.push_back(category);
    }
  }

  // Ties go to the lowest feature, so the order of the search does not matter.
  bool loses_to(double other_gain, FeatureId other) const {
    return other_gain > gain || (other_gain == gain && other < feature);
  }

  // Takes the other's place, if that is better.
  void improve(Split& other) {
    if (other.exists() && loses_to(other.gain, other.feature)) *this = std::move(other);
  }
};

// The split between the values `below` and the rest. If there is no rest, it splits off the missing
// values and needs no threshold(). A node without missing values sends later ones to its heavier
// side.
template <class Threshold>
Split split_values(const Sums& below, const Sums& missing, bool missing_left, const Sums& total,
                   const Threshold& threshold) {
  Split split;
  if (below.hess + missing.hess == total.hess) {
    split.left = missing;
    split.missing_left = true;
  } else {
    split.threshold = threshold();
    split.left = missing_left ? below + missing : below;
    split.missing_left = missing.empty() ? 2 * below.hess >= total.hess : missing_left;
  }
  return split;
}

// A leaf that may be split.
struct OpenLeaf {
  OpenLeaf() = default;
  OpenLeaf(NodeId own, NodeId above, size_t level, const Sums& total, RandomKey key)
      : node(own), parent(above), depth(level), sums(total), path(key) {}

  NodeId node = 0;
  NodeId parent = 0;  // 0 for the root too
  size_t depth = 0;
  Sums sums;
  bool is_last = false;           // whether its children will stay leaves
  std::vector<uint8_t> features;  // 1 for each that it may test; empty for all
  RandomKey path{0};              // a key of the turns that lead to it
  Bounds bounds;
  Span<const int8_t> directions;  // as in TreeParams
  int64_t root_hess = 0;

  int direction(FeatureId feature) const { return directions.empty() ? 0 : directions[feature]; }
  bool may_test(FeatureId feature) const { return features.empty() || features[feature] != 0; }
};

class SplitFinder {
 public:
  virtual ~SplitFinder() = default;

  // How many nodes to split at once, at most.
  virtual size_t batch_size() const = 0;

  // How many nodes to make room for.
  virtual size_t expected_nodes() const { return 0; }

  // Sends the rows of nodes that were just split to their children.
  virtual void divide(const Tree& tree, Span<const NodeId> parents) = 0;

  // The best split of each leaf. They are the root, or children of the nodes last divided, with
  // siblings side by side.
  virtual std::vector<Split> find(const Tree& tree, Span<const OpenLeaf> leaves) = 0;
};

// A finder that can search any leaf at any time, and gains nothing from several at once.
class NodeFinder : public SplitFinder {
 public:
  // Overwrites `split`, and so reuses its memory.
  virtual void find_one(const OpenLeaf& leaf, Split& split) = 0;

  // Which of two siblings to grow first, where the order is free.
  virtual bool wants_left_first(NodeId left) const = 0;

  size_t batch_size() const final { return 32; }
  std::vector<Split> find(const Tree& /*tree*/, Span<const OpenLeaf> leaves) final {
    std::vector<Split> splits(leaves.size());
    for (size_t i = 0; i < leaves.size(); ++i) find_one(leaves[i], splits[i]);
    return splits;
  }
};

}  // namespace gradwood
