#include "additive/staircase.h"

#include <algorithm>
#include <utility>

namespace gradwood {
namespace {

struct Totals {
  double moment = 0;  // the hessians times the values
  double hess = 0;
  double cover = 0;

  void add(const Stair& stair) {
    moment += stair.hess * stair.value;
    hess += stair.hess;
    cover += stair.cover;
  }
};

Totals totals_of(Span<const Stair> stairs) {
  Totals totals;
  for (const Stair& stair : stairs) totals.add(stair);
  return totals;
}

struct Division {
  size_t lefts = 0;
  double gain = 0;
  bool is_left_heavier = false;
};

Division best_division(Span<const Stair> stairs, const Totals& all, double least_hess) {
  Division best;
  Totals left;
  for (size_t lefts = 1; lefts < stairs.size(); ++lefts) {
    left.add(stairs[lefts - 1]);
    const double right = all.hess - left.hess;
    if (std::min(left.hess, right) < std::max(least_hess, 1e-9 * all.hess)) continue;
    const double gap = left.moment / left.hess - (all.moment - left.moment) / right;
    const double gain = gap * gap * (left.hess / all.hess) * right / 2;
    if (gain > best.gain) best = {lefts, gain, 2 * left.cover >= all.cover};
  }
  return best;
}

// Sends the first stairs left. Without missing values among them all, later ones take the heavier
// side.
void set_test(Tree& tree, Node& node, Span<const Stair> stairs, const Division& division,
              const FeatureCuts& cuts) {
  const uint32_t missing = cuts.value_bins();
  node.missing_left = division.is_left_heavier;
  node.first_category = static_cast<uint32_t>(tree.categories->size());
  for (size_t i = 0; i < stairs.size(); ++i) {
    if (stairs[i].bin == missing) {
      node.missing_left = i < division.lefts;
    } else if (cuts.is_categorical() && i < division.lefts) {
      tree.categories->push_back(stairs[i].bin);
      ++node.category_count;
    }
  }
  std::sort(tree.categories->end() - node.category_count, tree.categories->end());
  const uint32_t below = stairs[division.lefts - 1].bin;
  node.threshold = cuts.is_categorical() || below == missing
                       ? kNoThreshold
                       : cuts.cuts[(below + stairs[division.lefts].bin - 1) / 2];
}

}  // namespace

Tree staircase(std::vector<Stair> stairs, FeatureId feature, const FeatureCuts& cuts,
               const TreeParams& params, double least_gain) {
  const auto place = [&](const Stair& stair) {
    return std::pair(cuts.is_categorical() ? stair.value : 0,
                     (stair.bin + 1) % (cuts.value_bins() + 1));
  };
  std::sort(stairs.begin(), stairs.end(),
            [&](const Stair& a, const Stair& b) { return place(a) < place(b); });
  Tree tree;
  std::vector<std::pair<Span<const Stair>, size_t>> parts{{stairs, 0}};  // with their depths
  for (NodeId id = 0; id < parts.size(); ++id) {
    const auto [own, depth] = parts[id];
    const Totals totals = totals_of(own);
    Node& node = tree.nodes[id];
    node.value = totals.moment / totals.hess;
    node.cover = totals.cover;
    const Division division = best_division(own, totals, params.min_child_weight);
    if (depth >= params.max_depth || division.lefts == 0 || division.gain <= least_gain) continue;
    node.feature = feature;
    node.gain = division.gain;
    node.left = static_cast<NodeId>(parts.size());
    set_test(tree, node, own, division, cuts);
    parts.emplace_back(own.slice(0, division.lefts), depth + 1);
    parts.emplace_back(own.slice(division.lefts, own.size() - division.lefts), depth + 1);
    tree.nodes.resize(parts.size());
  }
  return tree;
}

}  // namespace gradwood
