#include "bagging/bag.h"

#include <algorithm>
#include <array>
#include <numeric>

#include "bagging/category_ranks.h"
#include "core/bits.h"
#include "core/error.h"
#include "core/radix_sort.h"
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

Bag::Bag(const BinnedTable& table, const IdenticalRows& identical, const BinaryFeatures& binaries,
         Span<const double> labels, bool has_classes, bool follows_left_out)
    : table_(table),
      identical_(identical),
      binaries_(binaries),
      has_classes_(has_classes),
      follows_left_out_(follows_left_out),
      shift_(bit_width(table.rows())),
      copies_{Buffer<Draw>(identical.firsts.size()), Buffer<Draw>(identical.firsts.size())},
      sides_(identical.firsts.size()),
      positions_(table.lists().row_starts.empty() ? 0 : table.rows(), UINT32_MAX),
      ordinals_(table.cuts().size()),
      categories_(table.cuts().size()),
      is_listed_(table.layout().most_bins()) {
  if (table.rows() > kMostRows)
    fail("a forest takes at most ", kMostRows, " rows, but got ", table.rows());
  for (FeatureId id = 0; id < ordinals_.size(); ++id) {
    set_ordinals(id, in_order(layout_of(id).bins()));
    columns_.push_back(column_of(id));
  }
  rank_labels(labels);
}

Bag::Column Bag::column_of(FeatureId id) const {
  const FeatureLayout& feature = layout_of(id);
  Column column;
  column.ordinals = ordinals_[id].data();
  column.can_split = feature.can_split();
  if (feature.has_missing && !cuts_of(id).is_categorical())
    column.missing_ordinal = feature.value_bins;
  if (!feature.can_split() || feature.storage == Storage::kList) return column;
  if (feature.storage == Storage::kBytes) {
    column.codes = table_.byte_column(feature.column);
  } else {
    column.codes = reinterpret_cast<const uint8_t*>(table_.word_column(feature.column));
    column.code_bytes = sizeof(uint32_t);
    column.code_mask = UINT32_MAX;
  }
  return column;
}

void Bag::rank_labels(Span<const double> labels) {
  const auto key_of = [&](uint32_t set) { return ordered_key(labels[identical_.firsts[set]]); };
  std::vector<uint32_t> sets = in_order(identical_.firsts.size());
  radix_sort(sets, labels_, key_of);
  labels_.assign(sets.size(), 0);
  for (size_t i = 1; i < sets.size(); ++i)
    labels_[sets[i]] = labels_[sets[i - 1]] + (key_of(sets[i]) != key_of(sets[i - 1]) ? 1 : 0);
}

void Bag::set_ordinals(FeatureId id, Span<const uint32_t> of_bins) {
  const FeatureLayout& feature = table_.layout().features[id];
  const bool has_slot = feature.storage == Storage::kBytes && feature.can_split();
  ordinals_[id].resize(has_slot ? table_.layout().slots[feature.column].codes : of_bins.size());
  for (size_t code = 0; code < ordinals_[id].size(); ++code)
    ordinals_[id][code] = of_bins[code / feature.place_value % of_bins.size()];
}

void Bag::choose_units(const GradientColumn& gradients) {
  const int64_t largest_residual = dispatch([pairs = gradients.pairs](auto) {
    int64_t largest = 0;
    for (const GradPair pair : pairs)
      largest =
          std::max(largest, bit_cast<int64_t>(pair.grad / std::max(pair.hess, 1e-300)) & INT64_MAX);
    return largest;
  });
  // A sum of weights must fit above a count in one word, and suit small_to_double().
  const double heaviest = gradients.summary.hess.largest();
  units_ = {unit_for(2 * bit_cast<double>(largest_residual) * heaviest, std::min(50, 62 - shift_)),
            unit_for(heaviest, std::min(51 - shift_, 62 - 2 * shift_)), true};
  if (has_classes_) units_.grad = units_.hess;  // in which Gini's gains come
}

// Calls for_draws(move), which must call move(draw, 1 for the front) for all of a range of one
// copy. Returns where the others begin in the other copy.
template <class ForDraws>
size_t Bag::deal(size_t copy, Range range, const ForDraws& for_draws) {
  Draw* const to = copies_[1 - copy].data();
  size_t front = range.begin;
  size_t room = range.size();  // between the two ends
  for_draws([&](const Draw& draw, size_t is_front) {
    to[front + (--room & (is_front - 1))] = draw;
    front += is_front;
  });
  for (size_t position = range.begin; position < range.end && !positions_.empty(); ++position)
    positions_[to[position].row] = static_cast<RowId>(position);
  return front;
}

// A weight is rounded before it multiplies the residual, so that no mean moves.
Sums Bag::fill(const GradientColumn& gradients, RandomKey key) {
  choose_units(gradients);
  const Span<Draw> sets = copies_[1];
  for (size_t set = 0; set < sets.size(); ++set)
    sets[set] = {{}, identical_.firsts[set], labels_[set]};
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
      PackedSums& sums = sets[identical_.set_of[first + i]].sums;
      sums = sums + block[i];
    }
  }

  PackedSums total;
  const Range all{0, sets.size()};
  const size_t drawn = deal(1, all, [&](const auto& move) {
    for (const Draw& draw : sets) {
      total = total + draw.sums;
      move(draw, draw.sums.empty() ? 0 : 1);
    }
  });
  nodes_.resize(std::max<size_t>(nodes_.size(), 1));
  nodes_[0] = {{0, drawn}, {drawn, follows_left_out_ ? all.end : drawn}, {}, 0};
  for (FeatureId id = 0; id < ordinals_.size(); ++id) {
    if (table_.cuts()[id].is_categorical() && table_.layout().features[id].bins() > 2)
      rank(id, key);
  }
  return total.unpacked(shift_);
}

// Several classes have no one gradient, so each tree gives them random ones for this.
void Bag::rank(FeatureId id, RandomKey key) {
  const FeatureLayout& feature = table_.layout().features[id];
  std::vector<uint32_t> ordinals = in_order(feature.bins());
  set_ordinals(id, ordinals);
  const RandomKey own = key.with(Purpose::kCategoryRanks).with(id);
  const auto add = [&](Halves& halves, const Draw& draw) {
    Sums sums = draw.sums.unpacked(shift_);
    if (has_classes_)
      sums.grad = static_cast<int64_t>(weight_of(draw) * own.with(draw.label).uniform());
    Sums& half = halves[own.with(~uint64_t{draw.row}).bits() % 2];
    half = half + sums;
  };
  std::vector<Halves> categories(ordinals.size());
  visit(id, 0, [&](const Draw& draw, uint32_t category) { add(categories[category], draw); });
  if (feature.storage == Storage::kList) {
    Halves absent;
    for (const Draw& draw : draws(0)) add(absent, draw);
    for (const auto& [a, b] : categories) absent = {absent[0] - a, absent[1] - b};
    for (const size_t half : {0U, 1U})
      categories[feature.absent_bin][half] = categories[feature.absent_bin][half] + absent[half];
  }

  const std::vector<uint32_t>& order = categories_[id] = rank_categories(categories, own.uniform());
  for (uint32_t ordinal = 0; ordinal < order.size(); ++ordinal) ordinals[order[ordinal]] = ordinal;
  set_ordinals(id, ordinals);
}

template <class GoesLeft>
size_t Bag::separate(FeatureId id, size_t copy, Range range, const GoesLeft& goes_left) {
  const FeatureLayout& feature = table_.layout().features[id];
  return deal(copy, range, [&](const auto& move) {
    if (feature.storage != Storage::kList) {
      return visit_column(id, at(copy, range), [&](const Draw& draw, uint32_t ordinal) {
        move(draw, goes_left(ordinal));
      });
    }
    const Draw* const draws = copies_[copy].data();
    uint8_t* const sides = sides_.data();
    std::fill(sides + range.begin, sides + range.end, goes_left(absent_ordinal(id)));
    visit_listed(id, copy, range, [=](const Draw& draw, uint32_t ordinal) {
      sides[&draw - draws] = goes_left(ordinal);
    });
    for (size_t position = range.begin; position < range.end; ++position)
      move(draws[position], sides[position]);
  });
}

void Bag::divide(const Tree& tree, NodeId parent) {
  if (nodes_.size() < tree.nodes.size()) nodes_.resize(tree.nodes.size());
  const Node& node = tree.nodes[parent];
  const FeatureId id = node.feature;
  const FeatureLayout& feature = table_.layout().features[id];
  const auto divide_by = [&](const auto& goes_left) {
    const auto [drawn, left_out, planned, copy] = nodes_[parent];
    const size_t middle = separate(id, copy, drawn, goes_left);
    const size_t other =
        left_out.size() == 0 ? left_out.end : separate(id, copy, left_out, goes_left);
    nodes_[node.left] = {{drawn.begin, middle}, {left_out.begin, other}, {}, 1 - copy};
    nodes_[node.right()] = {{middle, drawn.end}, {other, left_out.end}, {}, 1 - copy};
  };
  const LeftOrdinals left = nodes_[parent].left;
  const auto is_in_range = [left](uint32_t ordinal) {
    return static_cast<uint8_t>(ordinal - left.first < left.count);
  };
  if (left.count != LeftOrdinals::kListed) {
    if (left.also == UINT32_MAX) return divide_by(is_in_range);
    return divide_by([=](uint32_t ordinal) {
      return static_cast<uint8_t>(is_in_range(ordinal) |
                                  static_cast<uint8_t>(ordinal == left.also));
    });
  }
  const auto mark = [&, is_listed = is_listed_.data(), ordinals = ordinals_[id].data(),
                     step = feature.place_value](uint8_t value) {
    for (const size_t category : tree.left_categories(node))
      is_listed[ordinals[category * step]] = value;
    if (node.missing_left && feature.has_missing)
      is_listed[ordinal_of(id, feature.value_bins)] = value;
  };
  mark(1);
  divide_by([is_listed = is_listed_.data()](uint32_t ordinal) { return is_listed[ordinal]; });
  mark(0);
}

void Bag::label_rows(const Tree& tree, Span<const NodeId> leaf_labels, NodeId* labels) {
  if (!follows_left_out_) std::fill_n(labels, table_.rows(), 0);
  // Children come after their parents, so a leaf is the last to claim where its rows begin. An
  // empty range claims a spare entry. Neither loop has a branch, as most leaves have one row.
  const size_t end = nodes_[0].left_out.end;
  owners_.assign(end + 1, 0);
  for (NodeId id = 0; id < tree.nodes.size(); ++id) {
    const Ranges& node = nodes_[id];
    const size_t is_empty = node.left_out.size() == 0 ? 1 : 0;
    owners_[node.drawn.begin] = owners_[std::max(node.left_out.begin, end * is_empty)] =
        2 * id + node.copy;
  }
  uint32_t owner = 0;
  for (size_t position = 0; position < end; ++position) {
    owner = owners_[position] | (owner & (0U - static_cast<uint32_t>(owners_[position] == 0)));
    labels[copies_[owner % 2][position].row] =
        leaf_labels.empty() ? owner / 2 : leaf_labels[owner / 2];
  }
  for (size_t row = 0; row < table_.rows(); ++row)
    labels[row] = labels[identical_.firsts[identical_.set_of[row]]];
}

}  // namespace gradwood
