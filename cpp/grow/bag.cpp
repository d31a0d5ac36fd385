#include "grow/bag.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "core/bits.h"

namespace gradwood {
namespace {

// The mean of fewer rows would rank a level by its own labels, and its splits would fit noise.
constexpr size_t kFewestToRank = 8;

std::vector<uint32_t> in_order(size_t count) {
  std::vector<uint32_t> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace

Bag::Bag(const BinnedTable& table, Span<const double> labels)
    : table_(table),
      labels_(labels),
      draws_(table.rows()),
      spare_(table.rows()),
      sides_(table.rows()),
      positions_(table.lists().row_starts.empty() ? 0 : table.rows()),
      places_(table.cuts().size()),
      levels_(table.cuts().size()) {
  for (FeatureId id = 0; id < places_.size(); ++id) {
    const size_t bins = table.layout().features[id].bins();
    set_places(id, in_order(bins));
    is_listed_.resize(std::max(is_listed_.size(), bins));
  }
}

void Bag::set_places(FeatureId id, Span<const uint32_t> of_bins) {
  const FeatureLayout& feature = table_.layout().features[id];
  const bool has_slot = feature.storage == Storage::kBytes && feature.can_split();
  places_[id].resize(has_slot ? table_.layout().slots[feature.column].codes : of_bins.size());
  for (size_t code = 0; code < places_[id].size(); ++code)
    places_[id][code] = of_bins[code / feature.place_value % of_bins.size()];
}

Sums Bag::fill(const GradientColumn& gradients, Span<const uint8_t> sampled, const Units& units,
               RandomKey key) {
  Sums total;
  size_t front = 0;
  size_t back = draws_.size();
  const GradPair scale{1 / units.grad, 1 / units.hess};
  for (RowId row = 0; row < draws_.size(); ++row) {
    const GradPair pair = gradients.pairs[row];
    const Draw draw{round_to_integer(pair.grad * scale.grad),
                    round_to_integer(std::max(pair.hess * scale.hess, 1.0)), row,
                    labels_.empty() ? 0 : static_cast<uint32_t>(labels_[row])};
    draws_[front] = draws_[back - 1] = draw;
    const bool is_drawn = sampled.empty() || sampled[row] != 0;
    front += is_drawn ? 1 : 0;
    back -= is_drawn ? 0 : 1;
  }
  nodes_.assign(1, {{0, front}, {front, draws_.size()}});
  for (const Draw& draw : draws(0)) total = total + Sums{draw.grad, draw.hess, 1};
  for (RowId position = 0; position < positions_.size(); ++position)
    positions_[draws_[position].row] = position;
  for (FeatureId id = 0; id < places_.size(); ++id) {
    if (table_.cuts()[id].is_categorical() && table_.layout().features[id].can_split())
      rank_levels(id, key);
  }
  return total;
}

// By the mean gradient. Each tree gives several classes its own random gradients for this.
void Bag::rank_levels(FeatureId id, RandomKey key) {
  struct Level {
    double grad = 0;
    double hess = 0;
    size_t rows = 0;
  };
  const auto add = [&, classes = key.with(Purpose::kLevelRanks).with(id)](
                       Level& level, const Draw& draw, double sign) {
    const auto hess = static_cast<double>(draw.hess);
    level.grad += sign * (labels_.empty() ? static_cast<double>(draw.grad)
                                          : hess * classes.with(draw.label).uniform());
    level.hess += sign * hess;
    level.rows += sign > 0 ? 1 : SIZE_MAX;
  };
  const FeatureLayout& feature = table_.layout().features[id];
  std::vector<uint32_t>& order = levels_[id] = in_order(feature.bins());
  set_places(id, order);
  Level all;
  for (const Draw& draw : draws(0)) add(all, draw, 1);
  std::vector<Level> levels(order.size());
  const bool is_listed = feature.storage == Storage::kList;
  if (is_listed) levels[feature.absent_bin] = all;
  visit(id, 0, [&](const Draw& draw, uint32_t level) {
    add(levels[level], draw, 1);
    if (is_listed) add(levels[feature.absent_bin], draw, -1);
  });

  for (Level& level : levels)
    level.grad = level.rows < kFewestToRank ? all.grad / all.hess : level.grad / level.hess;
  std::stable_sort(order.begin(), order.end(),
                   [&](uint32_t a, uint32_t b) { return levels[a].grad < levels[b].grad; });
  std::vector<uint32_t> places(order.size());
  for (uint32_t place = 0; place < order.size(); ++place) places[order[place]] = place;
  set_places(id, places);
}

// Moves the rows that go left to the front, and returns where the others begin.
template <class GoesLeft>
size_t Bag::separate(FeatureId id, Range range, const GoesLeft& goes_left) {
  const FeatureLayout& feature = table_.layout().features[id];
  Draw* const draws = draws_.data();
  uint8_t* const sides = sides_.data();
  if (feature.storage == Storage::kList)
    std::fill(sides + range.begin, sides + range.end, goes_left(place_of(id, feature.absent_bin)));
  visit_range(id, range,
              [=](const Draw& draw, uint32_t place) { sides[&draw - draws] = goes_left(place); });

  Draw* left = draws + range.begin;
  Draw* right = spare_.data();
  for (size_t position = range.begin; position < range.end; ++position) {
    const size_t side = sides[position];
    *left = *right = draws[position];
    left += side;
    right += 1 - side;
  }
  std::copy(spare_.data(), right, left);
  for (size_t position = range.begin; position < range.end && !positions_.empty(); ++position)
    positions_[draws[position].row] = static_cast<RowId>(position);
  return static_cast<size_t>(left - draws);
}

void Bag::divide(const Tree& tree, NodeId parent) {
  const Node& node = tree.nodes[parent];
  const FeatureId id = node.feature;
  const FeatureLayout& feature = table_.layout().features[id];
  const auto divide_by = [&](const auto& goes_left) {
    const auto [drawn, left_out] = nodes_[parent];
    const size_t middle = separate(id, drawn, goes_left);
    const size_t other = separate(id, left_out, goes_left);
    nodes_.resize(tree.nodes.size());
    nodes_[node.left] = {{drawn.begin, middle}, {left_out.begin, other}};
    nodes_[node.right()] = {{middle, drawn.end}, {other, left_out.end}};
  };
  if (!table_.cuts()[id].is_categorical()) {
    const std::vector<double>& cuts = table_.cuts()[id].cuts;
    const auto bins = static_cast<uint32_t>(
        std::upper_bound(cuts.begin(), cuts.end(), node.threshold) - cuts.begin());
    const uint32_t gaps = node.missing_left ? feature.value_bins : UINT32_MAX;
    return divide_by([=](uint32_t bin) {
      return static_cast<uint8_t>(static_cast<int>(bin < bins) | static_cast<int>(bin == gaps));
    });
  }
  const auto mark = [&](uint8_t value) {
    for (const uint32_t level : tree.left_categories(node)) is_listed_[place_of(id, level)] = value;
    if (node.missing_left && feature.has_gaps) is_listed_[place_of(id, feature.value_bins)] = value;
  };
  mark(1);
  divide_by([is_listed = is_listed_.data()](uint32_t place) { return is_listed[place]; });
  mark(0);
}

void Bag::label_rows(const Tree& tree, Span<const NodeId> leaf_labels, NodeId* labels) const {
  for (NodeId id = 0; id < tree.nodes.size(); ++id) {
    if (!tree.nodes[id].is_leaf()) continue;
    for (const Range range : {nodes_[id].drawn, nodes_[id].left_out}) {
      for (size_t position = range.begin; position < range.end; ++position)
        labels[draws_[position].row] = leaf_labels[id];
    }
  }
}

}  // namespace gradwood
