#include "train/random_tree.h"

#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

namespace gradwood {
namespace {

constexpr size_t kMostDepth = 30;

// The bins from `first` to `last` go left.
struct Test {
  const BinnedColumn* column;
  uint32_t first;
  uint32_t last;
};

bool is_worth_splitting(Span<const RowId> rows, Span<const double> losses) {
  double sum = 0;
  return rows.size() > 1 && std::any_of(rows.begin(), rows.end(),
                                        [&](RowId row) { return (sum += losses[row]) >= 1; });
}

// None if all the rows have one bin.
std::optional<Test> test_of(const BinnedColumn& column, Span<const RowId> rows, RandomKey key) {
  const uint32_t one = column.bins[rows[key.below(rows.size())]];
  uint32_t other = one;
  size_t next = key.with(0).below(rows.size());
  for (size_t unseen = rows.size(); other == one; --unseen) {
    if (unseen == 0) return std::nullopt;
    other = column.bins[rows[next]];
    next = next + 1 == rows.size() ? 0 : next + 1;
  }
  if (column.cuts->is_categorical()) return Test{&column, one, one};
  const auto [low, high] = std::minmax(one, other);
  if (high == column.cuts->value_bins()) return Test{&column, high, high};
  return Test{&column, 0, low + static_cast<uint32_t>(key.with(1).below(high - low))};
}

// `order` is any order of the columns, and is shuffled further.
std::optional<Test> random_test(Span<const BinnedColumn> columns, Span<size_t> order,
                                Span<const RowId> rows, RandomKey key) {
  for (size_t i = 0; i < order.size(); ++i) {
    const RandomKey own = key.with(i);
    std::swap(order[i], order[i + own.below(order.size() - i)]);
    if (const auto test = test_of(columns[order[i]], rows, own.with(0))) return test;
  }
  return std::nullopt;
}

void set_test(Tree& tree, Node& node, const Test& test) {
  const FeatureCuts& cuts = *test.column->cuts;
  node.feature = test.column->feature;
  node.missing_left = test.first == cuts.value_bins();
  node.threshold = node.missing_left || cuts.is_categorical() ? kNoThreshold : cuts.cuts[test.last];
  if (node.missing_left || !cuts.is_categorical()) return;
  node.first_category = static_cast<uint32_t>(tree.categories->size());
  node.category_count = 1;
  tree.categories->push_back(test.first);
}

// Moves those that go left to the front, with no branch on which do, and counts them.
size_t divide(Span<RowId> rows, const Test test) {
  const uint32_t* bins = test.column->bins.data();
  size_t lefts = 0;
  for (RowId& row : rows) {
    const bool is_left = bins[row] - test.first <= test.last - test.first;
    std::swap(row, rows[lefts]);
    lefts += static_cast<size_t>(is_left);
  }
  return lefts;
}

}  // namespace

RandomTree grow_random_tree(Span<const BinnedColumn> columns, std::vector<RowId> rows,
                            Span<const double> losses, RandomKey key) {
  Tree tree;
  tree.nodes.reserve(2 * rows.size());
  std::vector<Range> ranges{{0, rows.size()}};
  std::vector<size_t> order(columns.size());
  std::iota(order.begin(), order.end(), 0);
  for (size_t depth = 0, id = 0; depth < kMostDepth; ++depth) {
    for (const size_t end = ranges.size(); id < end; ++id) {
      const Range range = ranges[id];
      const Span<RowId> own(rows.data() + range.begin, range.size());
      if (!is_worth_splitting(own, losses)) continue;
      const std::optional<Test> test = random_test(columns, order, own, key.with(id));
      if (!test) continue;
      set_test(tree, tree.nodes[id], *test);
      tree.nodes[id].left = static_cast<NodeId>(ranges.size());
      const size_t middle = range.begin + divide(own, *test);
      ranges.push_back({range.begin, middle});
      ranges.push_back({middle, range.end});
      tree.nodes.resize(ranges.size());
    }
  }
  tree.nodes.shrink_to_fit();
  return {std::move(tree), std::move(rows), std::move(ranges)};
}

}  // namespace gradwood
