// A decision tree as plain data. The root is node 0, and children come after their parent.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "core/index.h"
#include "core/span.h"

namespace gradwood {

using NodeId = uint32_t;

// No value lies below it. So a split by this threshold sends only the missing values left.
constexpr double kNoThreshold = -std::numeric_limits<double>::infinity();

enum class Nodes : uint8_t { kAll, kLeaves, kSplits };

struct Node {
  static constexpr uint16_t kNotEncoded = UINT16_MAX;

  double value = 0;  // added to the margin of a row that ends here
  double cover = 0;  // the training rows' weight; see grow/split_statistics.h
  double gain = 0;   // the loss that the split removed, before the leaf penalty
  double threshold = 0;
  FeatureId feature = 0;
  NodeId left = 0;  // 0 in a leaf
  uint32_t first_category = 0;
  uint32_t category_count = 0;  // 0 in a split by threshold
  uint32_t value_row = 0;       // in a tree of vector leaves, its row of all_values
  bool missing_left = false;

  // Where a set of categories was found as a cut of a target-encoded column, so that training can
  // go on from it. Column 0 took the feature's place, and the others follow the table's features.
  uint8_t encoded_bin = 0;
  uint16_t encoded_column = kNotEncoded;

  bool is_leaf() const { return left == 0; }
  bool is_among(Nodes which) const {
    return which != (is_leaf() ? Nodes::kSplits : Nodes::kLeaves);
  }
  NodeId right() const { return left + 1; }

  void set_encoding(size_t column, size_t bin) {
    threshold = kNoThreshold;
    encoded_column = static_cast<uint16_t>(std::min<size_t>(column, kNotEncoded));
    encoded_bin = static_cast<uint8_t>(bin);
  }
};

// A binary search of one or more ascending codes, with no branch on what it finds.
inline bool is_among(Span<const uint32_t> codes, double value) {
  if (!(value >= 0 && value <= UINT32_MAX)) return false;
  const auto code = static_cast<uint32_t>(value);
  const uint32_t* found = codes.data();
  for (size_t left = codes.size(); left > 1; left -= left / 2) {
    const size_t half = left / 2;
    found += static_cast<size_t>(found[half] <= code) * half;
  }
  return *found == value;
}

struct Tree {
  static constexpr uint32_t kOfResidualForest = 127;  // as the member, which no booster is

  std::vector<Node> nodes{Node()};
  uint32_t output = 0;  // the margin that this tree adds to
  uint32_t round = 0;
  uint32_t member = 0;  // the booster of an ensemble that grew it

  // Each split's codes that go left, ascending. Splits and trees may share them, so they are
  // written only while the tree is made. On an ordered feature, the codes are the values
  // themselves.
  std::shared_ptr<std::vector<uint32_t>> categories = std::make_shared<std::vector<uint32_t>>();

  // Empty, unless the tree has vector leaves and adds to every margin at once. Then these are its
  // values, in rows of one for each margin. Nodes may share a row.
  std::vector<double> all_values;

  bool has_vector_leaves() const { return !all_values.empty(); }

  void give_each_node_a_value_row() {
    for (NodeId id = 0; id < nodes.size(); ++id) nodes[id].value_row = id;
  }

  // One field of some nodes, in their order.
  std::vector<double> collect(double Node::* field, Nodes which) const;
  void assign(double Node::* field, Nodes which, const double* numbers);

  // These set the splits' covers and values from the leaves'.
  void add_up_covers();
  void average_values();
  double mean_of_children(const Node& split) const;

  // Rounds the leaves' values, the gains and any fractional covers; see short_numbers.h. Values
  // that it keeps only make room for a weight.
  void shorten_numbers(bool keeps_values);

  // Calls change(number) on every value, which it may overwrite.
  template <class Change>
  void for_values(const Change& change) {
    for (Node& node : nodes) change(node.value);
    for (double& value : all_values) change(value);
  }

  Span<const uint32_t> left_categories(const Node& node) const {
    return {categories->data() + node.first_category, node.category_count};
  }

  // What a split means. Every faster way of routing rows must agree with this.
  bool goes_left(const Node& node, double value) const {
    if (std::isnan(value)) return node.missing_left;
    if (node.category_count == 0) return value < node.threshold;
    return is_among(left_categories(node), value);
  }
};

}  // namespace gradwood
