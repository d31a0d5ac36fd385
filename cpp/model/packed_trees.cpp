#include "model/packed_trees.h"

#include <algorithm>
#include <array>

#include "core/bits.h"
#include "core/error.h"
#include "model/distinct_tests.h"
#include "model/packed_numbers.h"

namespace gradwood {
namespace {

// What holds for all of a tree's splits, and so need not be written for each.
enum Trait : uint8_t { kInOrder = 1, kCoversAddUp = 2, kValuesAreMeans = 4, kAllTraits = 7 };

// A node's code is 0 for a leaf, or else 1 + 2 × its test's reference + whether missing goes left.
// The references are: a new test, then the recent ones, and then all by their numbers.
constexpr size_t kNewTest = 0;
constexpr size_t kRecent = 8;

struct RecentTests : std::array<size_t, kRecent> {
  void push(size_t test) {
    std::copy_backward(begin(), end() - 1, end());
    front() = test;
  }
};

unsigned traits_of(const Tree& tree) {
  unsigned traits = kAllTraits;
  const auto keep_if = [&](bool holds, unsigned trait) { traits &= holds ? ~0U : ~trait; };
  size_t next = 1;
  for (const Node& node : tree.nodes) {
    if (node.is_leaf()) continue;
    const double cover = tree.nodes[node.left].cover + tree.nodes[node.right()].cover;
    keep_if(node.left == next, kInOrder);
    keep_if(is_identical(node.cover, cover), kCoversAddUp);
    keep_if(is_identical(node.value, tree.mean_of_children(node)), kValuesAreMeans);
    next += 2;
  }
  return traits;
}

Nodes stored_nodes(uint64_t traits, Trait implying) {
  return (traits & implying) != 0 ? Nodes::kLeaves : Nodes::kAll;
}

class Packer {
 public:
  void put(const Tree& tree) {
    const unsigned traits = traits_of(tree);
    size_t listed = tree.nodes.size();  // up to the last split
    while (listed > 0 && tree.nodes[listed - 1].is_leaf()) --listed;
    for (const size_t each :
         std::array<size_t, 5>{tree.output, tree.round, tree.member, traits, listed})
      out.put_count(each);
    for (const Node& node : Span<const Node>(tree.nodes.data(), listed)) {
      node.is_leaf() ? out.put_count(0) : put_split(tree, node);
      if (!node.is_leaf() && (traits & kInOrder) == 0) out.put_count(node.left);
    }
    out.put_numbers(tree.collect(&Node::gain, Nodes::kSplits));
    out.put_numbers(tree.collect(&Node::cover, stored_nodes(traits, kCoversAddUp)));
    out.put_numbers(tree.collect(&Node::value, stored_nodes(traits, kValuesAreMeans)));
    out.put_count(tree.all_values.size());
    if (!tree.has_vector_leaves()) return;
    out.put_numbers(tree.all_values);
    for (const Node& node : tree.nodes) out.put_count(node.value_row);
  }

  PackedWriter out;

 private:
  void put_split(const Tree& tree, const Node& split) {
    const size_t known = tests_.all().size();
    const size_t test = tests_.number_of(tree, split);
    const auto age =
        static_cast<size_t>(std::find(recent_.begin(), recent_.end(), test) - recent_.begin());
    const size_t reference = test == known ? kNewTest : 1 + (age < kRecent ? age : kRecent + test);
    recent_.push(test);
    out.put_count(1 + 2 * reference + (split.missing_left ? 1 : 0));
    if (reference != kNewTest) return;
    const bool has_threshold = split.threshold != kNoThreshold;
    out.put_count(2 * size_t{split.feature} + (has_threshold ? 1 : 0));
    out.put_codes(tree.left_categories(split));
    if (has_threshold) return out.put_bytes(split.threshold);
    out.put_bytes(split.encoded_column);
    out.put_bytes(split.encoded_bin);
  }

  DistinctTests tests_;
  RecentTests recent_{};
};

class Unpacker {
 public:
  explicit Unpacker(Span<const uint8_t> bytes) : in(bytes) {}

  Tree get() {
    Tree tree;
    tree.categories = codes_;
    for (uint32_t* each : {&tree.output, &tree.round, &tree.member})
      *each = static_cast<uint32_t>(in.get_count());
    const uint64_t traits = in.get_count(kAllTraits);
    const size_t splits = get_nodes(tree.nodes, (traits & kInOrder) != 0);
    const auto get_field = [&](double Node::* field, Nodes which) {
      const size_t count =
          which == Nodes::kAll ? 2 * splits + 1 : splits + (which == Nodes::kLeaves);
      tree.assign(field, which, in.get_numbers(count).data());
    };
    get_field(&Node::gain, Nodes::kSplits);
    get_field(&Node::cover, stored_nodes(traits, kCoversAddUp));
    get_field(&Node::value, stored_nodes(traits, kValuesAreMeans));
    if ((traits & kCoversAddUp) != 0) tree.add_up_covers();
    if ((traits & kValuesAreMeans) != 0) tree.average_values();
    if (const size_t count = in.get_count(); count > 0) {
      tree.all_values = in.get_numbers(count);
      for (Node& node : tree.nodes) node.value_row = static_cast<uint32_t>(in.get_count());
    }
    return tree;
  }

  PackedReader in;

 private:
  // Returns how many are splits.
  size_t get_nodes(std::vector<Node>& nodes, bool is_in_order) {
    listed_.clear();
    size_t count = 1;
    size_t last_child = 0;
    for (const size_t listed = in.get_count(); listed_.size() < listed;) {
      const size_t code = in.get_count(2 * (kRecent + tests_.size() + 1));
      Node& node = listed_.emplace_back(code == 0 ? Node() : get_test((code - 1) / 2));
      if (code == 0) continue;
      node.missing_left = code % 2 == 0;
      node.left = static_cast<NodeId>(is_in_order ? count : in.get_count());
      last_child =
          std::max(last_child, node.left < listed_.size() ? SIZE_MAX : node.left + size_t{1});
      count += 2;
    }
    if (std::max(last_child + 1, listed_.size()) > count || last_child == SIZE_MAX)
      fail("the model file is damaged: a child lies outside its tree");
    nodes.resize(count);
    std::copy(listed_.begin(), listed_.end(), nodes.begin());
    return count / 2;
  }

  const Node& get_test(size_t reference) {
    size_t test = tests_.size();
    if (reference == kNewTest) {
      tests_.push_back(get_new_test());
    } else {
      test = reference > kRecent ? reference - kRecent - 1 : recent_[reference - 1];
    }
    if (test >= tests_.size()) fail("the model file is damaged: a split has no test");
    recent_.push(test);
    return tests_[test];
  }

  Node get_new_test() {
    Node split;
    const uint64_t head = in.get_count(2 * uint64_t{UINT32_MAX} + 1);
    split.feature = static_cast<FeatureId>(head / 2);
    const size_t first = codes_->size();
    in.append_codes(*codes_);
    if (codes_->size() > UINT32_MAX) fail("the splits list more than 4 billion categories in all");
    split.category_count = static_cast<uint32_t>(codes_->size() - first);
    split.first_category = static_cast<uint32_t>(split.category_count == 0 ? 0 : first);
    split.threshold = head % 2 == 1 ? in.get_bytes<double>() : kNoThreshold;
    if (head % 2 == 0) {
      split.encoded_column = in.get_bytes<uint16_t>();
      split.encoded_bin = in.get_bytes<uint8_t>();
    }
    return split;
  }

  decltype(Tree::categories) codes_ = Tree().categories;
  std::vector<Node> tests_;
  std::vector<Node> listed_;
  RecentTests recent_{};
};

}  // namespace

std::vector<uint8_t> pack(const std::vector<Tree>& trees) {
  Packer packer;
  for (const Tree& tree : trees) packer.put(tree);
  return std::move(packer.out.bytes);
}

std::vector<Tree> unpack_trees(Span<const uint8_t> bytes) {
  Unpacker unpacker(bytes);
  std::vector<Tree> trees;
  while (!unpacker.in.is_at_end()) trees.push_back(unpacker.get());
  return trees;
}

}  // namespace gradwood
