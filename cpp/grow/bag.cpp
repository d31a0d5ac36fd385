#include "grow/bag.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "core/bits.h"
#include "core/error.h"
#include "grow/level_ranks.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

// A count and a sum of weights must fit one word.
constexpr size_t kMostRows = 250'000'000;

std::vector<uint32_t> in_order(size_t count) {
  std::vector<uint32_t> all(count);
  std::iota(all.begin(), all.end(), 0);
  return all;
}

}  // namespace

Bag::Bag(const BinnedTable& table, const Twins& twins, Span<const double> labels)
    : table_(table),
      twins_(twins),
      labels_(labels),
      shift_(bit_width(table.rows())),
      draws_(twins.firsts.size()),
      spare_(draws_.size()),
      sides_(draws_.size()),
      positions_(table.lists().row_starts.empty() ? 0 : table.rows(), UINT32_MAX),
      places_(table.cuts().size()),
      levels_(table.cuts().size()) {
  if (table.rows() > kMostRows)
    fail("a forest takes at most ", kMostRows, " rows, but got ", table.rows());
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

void Bag::choose_units(const GradientColumn& gradients) {
  const int64_t largest_residual = dispatch([pairs = gradients.pairs](auto) {
    int64_t largest = 0;
    for (const GradPair pair : pairs)
      largest =
          std::max(largest, bit_cast<int64_t>(pair.grad / std::max(pair.hess, 1e-300)) & INT64_MAX);
    return largest;
  });
  const double heaviest = gradients.summary.hess.largest();
  units_ = {unit_for(2 * bit_cast<double>(largest_residual) * heaviest, std::min(50, 62 - shift_)),
            unit_for(heaviest, std::min(50, 62 - 2 * shift_)), true};
  if (!labels_.empty()) units_.grad = units_.hess;  // in which Gini's gains come
}

// A weight is rounded before it multiplies the residual, so that no mean moves.
Sums Bag::fill(const GradientColumn& gradients, RandomKey key) {
  choose_units(gradients);
  Draw* const sets = spare_.data();
  for (size_t set = 0; set < spare_.size(); ++set) {
    const RowId row = twins_.firsts[set];
    sets[set] = {{}, row, labels_.empty() ? 0 : static_cast<uint32_t>(labels_[row])};
  }
  constexpr size_t kBlockRows = 256;
  std::array<PackedSums, kBlockRows> block;
  for (size_t first = 0; first < table_.rows(); first += kBlockRows) {
    const size_t count = std::min(kBlockRows, table_.rows() - first);
    dispatch([&, pairs = &gradients.pairs[first], shift = shift_, per_hess = 1 / units_.hess,
              per_residual = units_.hess / units_.grad](auto) {
      for (size_t i = 0; i < count; ++i) {
        const int64_t hess = round_to_integer(std::max(pairs[i].hess * per_hess, 1.0));
        const double residual = pairs[i].grad / std::max(pairs[i].hess, 1e-300);
        block[i] = {round_to_integer(residual * per_residual * small_to_double(hess)),
                    pairs[i].hess > 0 ? (hess << shift) + 1 : 0};
      }
    });
    for (size_t i = 0; i < count; ++i) {
      PackedSums& sums = sets[twins_.set_of[first + i]].sums;
      sums = sums + block[i];
    }
  }

  PackedSums total;
  size_t front = 0;
  size_t back = draws_.size();
  for (const Draw& draw : Span<Draw>(spare_)) {
    draws_[front] = draws_[back - 1] = draw;
    total = total + draw.sums;
    const size_t is_left_out = draw.sums.empty() ? 1 : 0;
    front += 1 - is_left_out;
    back -= is_left_out;
  }
  nodes_.resize(std::max<size_t>(nodes_.size(), 1));
  nodes_[0] = {{0, front}, {front, draws_.size()}};
  for (RowId position = 0; position < draws_.size() && !positions_.empty(); ++position)
    positions_[draws_[position].row] = position;
  for (FeatureId id = 0; id < places_.size(); ++id) {
    if (table_.cuts()[id].is_categorical() && table_.layout().features[id].bins() > 2)
      rank(id, key);
  }
  return total.unpacked(shift_);
}

// Several classes have no one gradient, so each tree gives them random ones for this.
void Bag::rank(FeatureId id, RandomKey key) {
  const FeatureLayout& feature = table_.layout().features[id];
  std::vector<uint32_t> places = in_order(feature.bins());
  set_places(id, places);
  const RandomKey own = key.with(Purpose::kLevelRanks).with(id);
  const auto add = [&](Halves& halves, const Draw& draw) {
    Sums sums = draw.sums.unpacked(shift_);
    if (!labels_.empty())
      sums.grad = static_cast<int64_t>(weight_of(draw) * own.with(draw.label).uniform());
    Sums& half = halves[own.with(~uint64_t{draw.row}).bits() % 2];
    half = half + sums;
  };
  std::vector<Halves> levels(places.size());
  visit(id, 0, [&](const Draw& draw, uint32_t level) { add(levels[level], draw); });
  if (feature.storage == Storage::kList) {
    Halves absent;
    for (const Draw& draw : draws(0)) add(absent, draw);
    for (const auto& [a, b] : levels) absent = {absent[0] - a, absent[1] - b};
    for (const size_t half : {0U, 1U})
      levels[feature.absent_bin][half] = levels[feature.absent_bin][half] + absent[half];
  }

  const std::vector<uint32_t>& order = levels_[id] = rank_levels(levels, own.uniform());
  for (uint32_t place = 0; place < order.size(); ++place) places[order[place]] = place;
  set_places(id, places);
}

// Moves the rows that go left to the front, and returns where the others begin.
template <class GoesLeft>
size_t Bag::separate(FeatureId id, Range range, const GoesLeft& goes_left) {
  const FeatureLayout& feature = table_.layout().features[id];
  Draw* const draws = draws_.data();
  Draw* left = draws + range.begin;
  Draw* right = spare_.data();
  const auto move = [&](const Draw draw, size_t side) {
    *left = draw;
    *right = draw;
    left += side;
    right += 1 - side;
  };
  if (feature.storage == Storage::kList) {
    uint8_t* const sides = sides_.data();
    std::fill(sides + range.begin, sides + range.end, goes_left(place_of(id, feature.absent_bin)));
    visit_listed(id, range, [=](const Draw& draw, uint32_t place) {
      sides[&draw - draws] = goes_left(place);
    });
    for (size_t position = range.begin; position < range.end; ++position)
      move(draws[position], sides[position]);
  } else {
    visit_range(id, range, [&](const Draw& draw, uint32_t place) { move(draw, goes_left(place)); });
  }
  std::copy(spare_.data(), right, left);
  for (size_t position = range.begin; position < range.end && !positions_.empty(); ++position)
    positions_[draws[position].row] = static_cast<RowId>(position);
  return static_cast<size_t>(left - draws);
}

void Bag::divide(const Tree& tree, NodeId parent) {
  if (nodes_.size() < tree.nodes.size()) nodes_.resize(tree.nodes.size());
  const Node& node = tree.nodes[parent];
  const FeatureId id = node.feature;
  const FeatureLayout& feature = table_.layout().features[id];
  const auto divide_by = [&](const auto& goes_left) {
    const auto [drawn, left_out] = nodes_[parent];
    const size_t middle = separate(id, drawn, goes_left);
    const size_t other = separate(id, left_out, goes_left);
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
  for (size_t row = 0; row < table_.rows(); ++row)
    labels[row] = labels[twins_.firsts[twins_.set_of[row]]];
}

}  // namespace gradwood
