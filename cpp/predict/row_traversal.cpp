#include "predict/row_traversal.h"

#include <algorithm>
#include <cmath>

#include "core/error.h"

namespace gradwood {
namespace {

constexpr size_t kWalksAtOnce = 512;
constexpr uint32_t kLow28Bits = (1U << 28U) - 1;

uint32_t depth_of(const Tree& tree) {
  std::vector<uint32_t> depths(tree.nodes.size());
  for (NodeId id = 0; id < tree.nodes.size(); ++id) {
    const Node& node = tree.nodes[id];
    if (!node.is_leaf()) depths[node.left] = depths[node.right()] = depths[id] + 1;
  }
  return *std::max_element(depths.begin(), depths.end());
}

}  // namespace

RowTraversal::Scratch::Scratch(const RowTraversal& traversal, const Table& table, size_t height)
    : tile(table, traversal.used_, height) {}

RowTraversal::RowTraversal(const Forest& forest, const UsedFeatures& used)
    : forest_(forest), used_(used) {
  size_t nodes = 0;
  for (const Tree& tree : forest.trees) nodes += tree.nodes.size();
  if (nodes > UINT32_MAX || std::max(used.ids.size(), forest.outputs()) > kLow28Bits)
    fail("the model is too large to predict with: it has ", nodes, " nodes");
  steps_.reserve(nodes);
  for (const Tree& tree : forest.trees) {
    const auto first = static_cast<uint32_t>(steps_.size());
    roots_.push_back({first, depth_of(tree), tree.output & kLow28Bits, tree.has_vector_leaves()});
    for (const Node& node : tree.nodes) {
      if (node.is_leaf()) {
        steps_.push_back({tree.has_vector_leaves() ? node.value_row : node.value,
                          static_cast<uint32_t>(steps_.size()),
                          static_cast<int32_t>(2 * used.ids.size())});
        continue;
      }
      const bool by_category = node.category_count > 0;
      const auto slot =
          static_cast<int32_t>(2 * used.positions[node.feature] + (node.missing_left ? 0 : 1));
      steps_.push_back({by_category ? static_cast<double>(sets_.size()) : node.threshold,
                        first + node.left, by_category ? ~slot : slot});
      if (by_category) sets_.push_back(tree.left_categories(node));
    }
    has_vector_leaves_ |= tree.has_vector_leaves();
  }
  for (const FeatureId id : used.ids) features_.insert(features_.end(), 2, id);
  features_.push_back(0);
  for (const FeatureId id : used.ids) {
    if (ahead_.empty() || id >= ahead_.back() + kCacheLine / sizeof(double)) ahead_.push_back(id);
  }
  size_t reads = 0;
  for (const Root& root : roots_) reads += root.depth;
  is_wide_ = sets_.empty() && 8 * used.ids.size() > reads;
  if (!roots_.empty()) roots_.insert(roots_.end(), kTreesAtOnce - 1, roots_.back());
}

bool RowTraversal::leaves_set(const Step& step, double value) const {
  if (std::isnan(value)) return ~step.slot % 2 == 1;
  return !is_among(sets_[static_cast<size_t>(step.number)], value);
}

// Takes one step of each walk, and returns how many moved.
size_t RowTraversal::advance(Span<Walk> walks, const double* values, size_t height) const {
  const Step* const steps = steps_.data();
  size_t moved = 0;
  for (Walk& walk : walks) {
    const Step step = steps[walk.step];
    const auto slot = static_cast<uint32_t>(step.slot < 0 ? ~step.slot : step.slot);
    const double value = values[slot / 2 * height + walk.row];
    uint32_t right = uint32_t{value >= step.number} | (uint32_t{std::isnan(value)} & slot);
    if (step.slot < 0) right = uint32_t{leaves_set(step, value)};
    moved += size_t{step.left != walk.step};
    walk.step = step.left + right;
    prefetch(steps + walk.step);
  }
  return moved;
}

// Notes where the walks are, and keeps those that have further to go.
size_t RowTraversal::retire(Span<Walk> walks, uint32_t* ends) const {
  size_t kept = 0;
  for (const Walk walk : walks) {
    ends[walk.place] = walk.step;
    walks[kept] = walk;
    kept += size_t{steps_[walk.step].left != walk.step};
  }
  return kept;
}

// Calls visit(tree, ends) for each tree in turn, with the step at which each row ends.
template <class Visit>
void RowTraversal::walk(Range rows, size_t trees, Scratch& scratch, const Visit& visit) const {
  const double* values = scratch.tile.load(rows);
  const size_t count = rows.size();
  scratch.walks.resize(std::max(count, kWalksAtOnce));
  scratch.ends.resize(scratch.walks.size());
  const size_t at_once = scratch.walks.size() / count;
  Walk* const walks = scratch.walks.data();
  uint32_t* const ends = scratch.ends.data();
  for (size_t first = 0; first < trees; first += at_once) {
    const size_t last = std::min(first + at_once, trees);
    size_t going = 0;
    size_t depth = 0;
    for (size_t tree = first; tree < last; ++tree) {
      for (size_t row = 0; row < count; ++row, ++going)
        walks[going] = {roots_[tree].step, static_cast<uint16_t>(row),
                        static_cast<uint16_t>(going)};
      depth = std::max<size_t>(depth, roots_[tree].depth);
    }
    for (; depth > 0; --depth) {
      if (4 * advance({walks, going}, values, scratch.tile.height()) < 3 * going)
        going = retire({walks, going}, ends);
    }
    for (const Walk walk : Span<Walk>(walks, going)) ends[walk.place] = walk.step;
    for (size_t tree = first; tree < last; ++tree) visit(tree, ends + (tree - first) * count);
  }
}

inline void RowTraversal::add_leaf(size_t tree, uint32_t end, size_t row,
                                   Planes<double>& margins) const {
  const Root root = roots_[tree];
  const double number = steps_[end].number;
  if (root.has_vector_leaves) {
    const double* values = forest_.value_row(forest_.trees[tree], static_cast<uint32_t>(number));
    for (size_t output = 0; output < margins.outputs(); ++output)
      margins[output][row] += values[output];
  } else {
    margins[root.output][row] += number;
  }
}

// Takes one row through several trees at once.
template <class GoesRight>
void RowTraversal::walk_row(size_t row, size_t trees, const GoesRight& goes_right,
                            Planes<double>& margins) const {
  const Step* const steps = steps_.data();
  const auto is_leaf = [steps](uint32_t place) { return steps[place].left == place; };
  const auto walk_group = [&](size_t first, auto at_once) {
    std::array<uint32_t, at_once> places;
    uint32_t depth = 0;
    for (size_t i = 0; i < at_once; ++i) {
      places[i] = roots_[first + i].step;
      depth = std::max(depth, roots_[first + i].depth);
    }
    for (; depth > 0; --depth) {
#pragma GCC unroll 24
      for (uint32_t& place : places) place = steps[place].left + goes_right(steps[place]);
      if (depth % 8 == 0 && std::all_of(places.begin(), places.end(), is_leaf)) break;
    }
    const size_t count = std::min<size_t>(at_once, trees - first);
    if (margins.outputs() == 1 && !has_vector_leaves_) {
      double margin = margins[0][row];
      for (size_t i = 0; i < count; ++i) margin += steps[places[i]].number;
      margins[0][row] = margin;
    } else {
      for (size_t i = 0; i < count; ++i) add_leaf(first + i, places[i], row, margins);
    }
  };
  size_t first = 0;
  for (; first + kLastTrees < trees; first += kTreesAtOnce)
    walk_group(first, std::integral_constant<size_t, kTreesAtOnce>());
  if (first < trees) walk_group(first, std::integral_constant<size_t, kLastTrees>());
}

// Each slot gets its own copy of the value, in which a missing value that goes right is infinite. A
// step is then one comparison.
void RowTraversal::walk_one_row(const double* values, size_t height, size_t trees,
                                Planes<double>& margins) const {
  std::vector<double> copies(2 * used_.ids.size() + 2);
  for (size_t slot = 0; slot < copies.size(); slot += 2) {
    copies[slot] = values[slot / 2 * height];
    copies[slot + 1] = std::isnan(copies[slot]) ? HUGE_VAL : copies[slot];
  }
  const double* const slots = copies.data();
  const auto by_threshold = [slots](const Step& step) {
    return uint32_t{slots[step.slot] >= step.number};
  };
  const auto by_either = [&](const Step& step) {
    return step.slot < 0 ? uint32_t{leaves_set(step, slots[~step.slot & ~1])} : by_threshold(step);
  };
  sets_.empty() ? walk_row(0, trees, by_threshold, margins)
                : walk_row(0, trees, by_either, margins);
}

// Reads just the cells of a matrix that the walks come to.
template <class Value>
void RowTraversal::walk_in_place(const Table& table, Range rows, size_t trees,
                                 Planes<double>& margins) const {
  const auto of_leaves = static_cast<uint32_t>(2 * used_.ids.size());
  for (size_t i = 0; i < rows.size(); ++i) {
    const auto* next =
        static_cast<const Value*>(table.row_at(std::min(rows.begin + i + 2, rows.end - 1)));
    for (const FeatureId id : ahead_) prefetch(next + id);
    const auto goes_right =
        [of_leaves, features = features_.data(),
         cells = static_cast<const Value*>(table.row_at(rows.begin + i))](const Step& step) {
          const auto slot = static_cast<uint32_t>(step.slot);
          const double value = cells[features[slot]];
          return (uint32_t{value >= step.number} | (uint32_t{std::isnan(value)} & slot)) &
                 uint32_t{slot != of_leaves};
        };
    walk_row(i, trees, goes_right, margins);
  }
}

void RowTraversal::add_leaves(const Table& table, Range rows, size_t trees, Scratch& scratch,
                              Planes<double>& margins) const {
  if (is_wide_ && table.has_rows_of(Dtype::kF32))
    return walk_in_place<float>(table, rows, trees, margins);
  if (is_wide_ && table.has_rows_of(Dtype::kF64))
    return walk_in_place<double>(table, rows, trees, margins);
  if (rows.size() == 1)
    return walk_one_row(scratch.tile.load(rows), scratch.tile.height(), trees, margins);
  walk(rows, trees, scratch, [&](size_t tree, const uint32_t* ends) {
    for (size_t row = 0; row < rows.size(); ++row) add_leaf(tree, ends[row], row, margins);
  });
}

void RowTraversal::find_leaves(const Table& /*table*/, Range rows, size_t trees, Scratch& scratch,
                               NodeId* by_row) const {
  walk(rows, trees, scratch, [&](size_t tree, const uint32_t* ends) {
    for (size_t row = 0; row < rows.size(); ++row)
      by_row[row * trees + tree] = ends[row] - roots_[tree].step;
  });
}

}  // namespace gradwood
