#include "grow/constraints.h"

#include <algorithm>
#include <limits>
#include <tuple>
#include <vector>

namespace gradwood {

int direction_of(const Node& split, Span<const int8_t> directions) {
  const bool has_order = split.threshold > -std::numeric_limits<double>::infinity();
  return has_order && !directions.empty() ? directions[split.feature] : 0;
}

std::pair<Bounds, Bounds> divide_bounds(Bounds parent, int direction, double middle) {
  if (direction == 0) return {parent, parent};
  middle = std::clamp(middle, parent.low, parent.high);
  const Bounds lower{parent.low, middle};
  const Bounds upper{middle, parent.high};
  return direction > 0 ? std::pair(lower, upper) : std::pair(upper, lower);
}

void hold_monotone(Tree& tree, Span<const int8_t> directions) {
  if (directions.empty()) return;
  std::vector<Node>& nodes = tree.nodes;
  std::vector<Bounds> spans(nodes.size());  // of the leaves under each node
  for (size_t id = nodes.size(); id-- > 0;) {
    const Node& node = nodes[id];
    spans[id] = node.is_leaf() ? Bounds{node.value, node.value}
                               : Bounds{std::min(spans[node.left].low, spans[node.right()].low),
                                        std::max(spans[node.left].high, spans[node.right()].high)};
  }

  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  std::vector<Bounds> bounds(nodes.size(), {-kInfinity, kInfinity});
  for (size_t id = 0; id < nodes.size(); ++id) {
    Node& node = nodes[id];
    const auto held = [&](double value) {
      return std::clamp(value, bounds[id].low, bounds[id].high);
    };
    node.value = held(node.value);
    if (node.is_leaf()) continue;
    const int direction = direction_of(node, directions);
    // Outside of where the two sides meet or overlap, a bound would move more leaves than it must.
    const auto [from, to] = std::minmax(spans[direction > 0 ? node.left : node.right()].high,
                                        spans[direction > 0 ? node.right() : node.left].low);
    const double middle = held(nodes[node.left].value) / 2 + held(nodes[node.right()].value) / 2;
    std::tie(bounds[node.left], bounds[node.right()]) =
        divide_bounds(bounds[id], direction, std::clamp(middle, from, to));
  }
}

Marks allowed_after(Span<const FeatureId> path, const TreeParams& params, size_t features) {
  Marks allowed(features, path.empty() ? 1 : 0);
  for (const FeatureId id : path) allowed[id] = 1;
  for (const std::vector<FeatureId>& set : params.interactions) {
    const auto is_in_set = [&](FeatureId id) {
      return std::binary_search(set.begin(), set.end(), id);
    };
    if (!std::all_of(path.begin(), path.end(), is_in_set)) continue;
    for (const FeatureId id : set) allowed[id] = 1;
  }
  return allowed;
}

}  // namespace gradwood
