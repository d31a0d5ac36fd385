#include "predict/bitset_predictor.h"

#include <algorithm>

#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr size_t kTreesAtOnce = 8;

// Sets planes[bit] to the rows whose leaf's number has that bit, by merging neighbours in turn.
void number_leaves(RowSet* leaves, size_t count, Span<RowSet> planes) {
  for (RowSet& plane : planes) {
    RowSet odd{};
    for (size_t pair = 0; pair < count / 2; ++pair) {
      const RowSet second = leaves[2 * pair + 1];
      odd = odd | second;
      leaves[pair] = leaves[2 * pair] | second;
    }
    if (count % 2 == 1) leaves[count / 2] = leaves[count - 1];
    plane = odd;
    count -= count / 2;
  }
}

// How many splits lie at each depth. All zeros, unless they come level by level and their leaves
// would fill a fair share of a full tree.
std::array<uint8_t, 8> level_widths(const Tree& tree) {
  std::array<uint8_t, 8> widths{};
  std::vector<uint8_t> depths(tree.nodes.size());
  size_t deepest = 0;
  for (NodeId id = 0; id < tree.nodes.size(); ++id) {
    const Node& node = tree.nodes[id];
    if (node.is_leaf()) continue;
    if (depths[id] < deepest || depths[id] >= widths.size()) return {};
    ++widths[deepest = depths[id]];
    depths[node.left] = depths[node.right()] = static_cast<uint8_t>(deepest + 1);
  }
  return size_t{1} << deepest > 2 * tree.nodes.size() ? decltype(widths){} : widths;
}

}  // namespace

BitsetPredictor::BitsetPredictor(const Forest& forest, size_t features)
    : forest_(forest), trees_of_(forest.outputs()) {
  const size_t leaves = (forest.nodes() + forest.trees.size()) / 2;
  forks_.reserve(leaves);
  nodes_.reserve(leaves);
  values_.reserve(leaves);
  DistinctTests distinct;
  for (const Tree& tree : forest.trees) {
    if (tree.has_vector_leaves()) trees_of_.clear();
    if (!trees_of_.empty()) trees_of_[tree.output].push_back(plans_.size());
    plan(tree, distinct);
  }
  // So far, each fork has its test's number and whether the missing values go left.
  tests_.emplace(distinct, features);
  for (Fork& fork : forks_) {
    const SplitTests::Answers both = tests_->of_test(fork.left.by_value);
    fork.left = {both.by_value, fork.left.by_missing != 0 ? both.by_missing : SplitTests::kNoRows};
  }
}

void BitsetPredictor::plan(const Tree& tree, DistinctTests& tests) {
  const Plan& own = plans_.emplace_back(
      Plan{forks_.size(), nodes_.size(), tree.nodes.size() / 2, level_widths(tree)});
  const auto depth = 8 - std::count(own.widths.begin(), own.widths.end(), 0);
  const size_t leaves = depth > 0 ? size_t{1} << depth : own.forks + 1;
  most_leaves_ = std::max(most_leaves_, leaves);
  nodes_.resize(own.first_leaf + leaves);
  values_.resize(nodes_.size());
  struct Place {
    uint32_t number = 0;
    uint32_t turn = 1;  // the bit of its depth
  };
  std::vector<Place> places(tree.nodes.size());
  for (NodeId id = 0; id < tree.nodes.size(); ++id) {
    const Node& node = tree.nodes[id];
    const auto [number, turn] = places[id];
    if (node.is_leaf()) {
      nodes_[own.first_leaf + number] = id;
      values_[own.first_leaf + number] = tree.has_vector_leaves() ? node.value_row : node.value;
      continue;
    }
    forks_.push_back({{tests.number_of(tree, node), node.missing_left}, number});
    const auto next = static_cast<uint32_t>(forks_.size() - own.first_fork);
    places[node.left] = {number, 2 * turn};
    places[node.right()] = {depth > 0 ? number + turn : next, 2 * turn};
  }
}

void BitsetPredictor::route(size_t tree, Scratch& scratch, Numbers& numbers) const {
  dispatch([own = plans_[tree], first = forks_.data() + plans_[tree].first_fork,
            answers = scratch.answers.data(), reached = scratch.reached.data(),
            out = numbers.data()](auto) {
    const auto going_right = [=](const Fork& fork) {
      return reached[fork.number] & ~(answers[fork.left.by_value] | answers[fork.left.by_missing]);
    };
    const auto divide = [=](const Fork fork, size_t right) {
      const RowSet moved = going_right(fork);
      reached[fork.number] = reached[fork.number] ^ moved;
      reached[right] = moved;
      return moved;
    };
    reached[0] = ~RowSet{};
    const size_t leaves = own.forks + 1;
    std::array<RowSet, 16> planes;
    if (own.widths[0] > 0) {
      // The last level's children need no sets of their own.
      const Fork* fork = first;
      for (size_t depth = 0; depth < own.widths.size(); ++depth) {
        RowSet turned{};
        const Fork* const end = fork + own.widths[depth];
        for (; fork < end && end < first + own.forks; ++fork)
          turned = turned | divide(*fork, fork->number + (size_t{1} << depth));
        for (; fork < end; ++fork) turned = turned | going_right(*fork);
        planes[depth] = turned;
      }
    } else {
      for (size_t next = 1; next < leaves; ++next) divide(first[next - 1], next);
      number_leaves(reached, leaves, {planes.data(), leaves > 256 ? size_t{16} : 8});
    }
    std::copy_n(to_bytes(planes.data()), RowSet::kRows, out);
    if (leaves <= 256) return;
    const uint8_t* high = to_bytes(&planes[8]);
    for (size_t row = 0; row < RowSet::kRows; ++row)
      out[row] |= static_cast<uint16_t>(high[row] << 8U);
  });
}

// A margin stays in a register for several trees, which it still adds in their order.
void BitsetPredictor::add_output(Span<const size_t> trees, size_t rows, Scratch& scratch,
                                 double* margins) const {
  alignas(kCacheLine) std::array<Numbers, kTreesAtOnce> numbers;
  std::array<const double*, kTreesAtOnce> values{};
  const auto add = [&](const size_t* group, auto count) {
    for (size_t i = 0; i < count; ++i) {
      route(group[i], scratch, numbers[i]);
      values[i] = &values_[plans_[group[i]].first_leaf];
    }
    for (size_t row = 0; row < rows; ++row) {
      double margin = margins[row];
      for (size_t i = 0; i < count; ++i) margin += values[i][numbers[i][row]];
      margins[row] = margin;
    }
  };
  size_t done = 0;
  for (; done + kTreesAtOnce <= trees.size(); done += kTreesAtOnce)
    add(&trees[done], std::integral_constant<size_t, kTreesAtOnce>());
  add(trees.data() + done, trees.size() - done);
}

// A row's margins lie side by side meanwhile, as a vector leaf's values do.
void BitsetPredictor::add_vectors(size_t trees, size_t rows, Scratch& scratch,
                                  Planes<double>& margins) const {
  const size_t outputs = forest_.outputs();
  double* const by_row = scratch.by_row.data();
  margins.copy_by_row(rows, by_row);
  Numbers numbers;
  for (size_t index = 0; index < trees; ++index) {
    route(index, scratch, numbers);
    dispatch([&, &tree = forest_.trees[index], values = &values_[plans_[index].first_leaf]](auto) {
      for (size_t row = 0; row < rows && !tree.has_vector_leaves(); ++row)
        by_row[row * outputs + tree.output] += values[numbers[row]];
      for (size_t row = 0; row < rows && tree.has_vector_leaves(); ++row) {
        const double* own = forest_.value_row(tree, static_cast<uint32_t>(values[numbers[row]]));
        double* __restrict sums = by_row + row * outputs;
        for (size_t output = 0; output < outputs; ++output) sums[output] += own[output];
      }
    });
  }
  for (size_t output = 0; output < outputs; ++output) {
    for (size_t row = 0; row < rows; ++row) margins[output][row] = by_row[row * outputs + output];
  }
}

void BitsetPredictor::add_leaves(const Table& table, Range rows, size_t trees, Scratch& scratch,
                                 Planes<double>& margins) const {
  tests_->answer(table, rows, scratch.answers.data());
  for (size_t output = 0; output < trees_of_.size(); ++output) {
    const std::vector<size_t>& own = trees_of_[output];
    const auto count =
        static_cast<size_t>(std::lower_bound(own.begin(), own.end(), trees) - own.begin());
    add_output({own.data(), count}, rows.size(), scratch, margins[output]);
  }
  if (trees_of_.empty()) add_vectors(trees, rows.size(), scratch, margins);
}

void BitsetPredictor::find_leaves(const Table& table, Range rows, size_t trees, Scratch& scratch,
                                  NodeId* by_row) const {
  tests_->answer(table, rows, scratch.answers.data());
  Numbers numbers;
  for (size_t tree = 0; tree < trees; ++tree) {
    route(tree, scratch, numbers);
    for (size_t row = 0; row < rows.size(); ++row)
      by_row[row * trees + tree] = nodes_[plans_[tree].first_leaf + numbers[row]];
  }
}

}  // namespace gradwood
