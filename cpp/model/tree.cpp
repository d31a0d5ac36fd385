#include "model/tree.h"

#include "model/short_numbers.h"

namespace gradwood {

std::vector<double> Tree::collect(double Node::* field, Nodes which) const {
  std::vector<double> numbers;
  numbers.reserve(nodes.size());
  for (const Node& node : nodes) {
    if (node.is_among(which)) numbers.push_back(node.*field);
  }
  return numbers;
}

void Tree::assign(double Node::* field, Nodes which, const double* numbers) {
  for (Node& node : nodes) {
    if (node.is_among(which)) node.*field = *numbers++;
  }
}

void Tree::add_up_covers() {
  for (size_t id = nodes.size(); id-- > 0;) {
    Node& node = nodes[id];
    if (!node.is_leaf()) node.cover = nodes[node.left].cover + nodes[node.right()].cover;
  }
}

void Tree::average_values() {
  for (size_t id = nodes.size(); id-- > 0;) {
    Node& node = nodes[id];
    if (!node.is_leaf()) node.value = mean_of_children(node);
  }
}

double Tree::mean_of_children(const Node& split) const {
  const Node& left = nodes[split.left];
  const Node& right = nodes[split.right()];
  const double cover = left.cover + right.cover;
  return left.value + (right.value - left.value) * (cover > 0 ? right.cover / cover : 0.5);
}

void Tree::shorten_numbers(bool keeps_values) {
  const auto shorten_field = [this](double Node::* field, Nodes which) {
    std::vector<double> numbers = collect(field, which);
    shorten(numbers);
    assign(field, which, numbers.data());
  };
  if (keeps_values) {
    for_values([](double& value) { value = with_room(value, kMemberWeightBits); });
  } else {
    shorten_field(&Node::value, Nodes::kLeaves);
    shorten(all_values);
  }
  shorten_field(&Node::gain, Nodes::kSplits);
  if (!are_counts(collect(&Node::cover, Nodes::kLeaves)))
    shorten_field(&Node::cover, Nodes::kLeaves);
  add_up_covers();
}

}  // namespace gradwood
