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

}  // namespace

BitsetPredictor::BitsetPredictor(const Forest& forest, size_t features)
    : forest_(forest), trees_of_(forest.outputs()) {
  const size_t leaves = (forest.nodes() + forest.trees.size()) / 2;
  forks_.reserve(leaves);
  nodes_.reserve(leaves);
  values_.reserve(leaves);
  DistinctTests distinct;
  std::vector<uint32_t> numbers;
  for (const Tree& tree : forest.trees) {
    if (tree.has_vector_leaves()) trees_of_.clear();
    if (!trees_of_.empty()) trees_of_[tree.output].push_back(first_leaves_.size() - 1);
    const size_t first = nodes_.size();
    numbers.assign(tree.nodes.size(), 0);
    nodes_.push_back(0);
    for (NodeId id = 0; id < tree.nodes.size(); ++id) {
      const Node& node = tree.nodes[id];
      if (node.is_leaf()) continue;
      forks_.push_back({{distinct.number_of(tree, node), node.missing_left}, numbers[id]});
      numbers[node.left] = numbers[id];
      numbers[node.right()] = static_cast<uint32_t>(nodes_.size() - first);
      nodes_[first + numbers[id]] = node.left;
      nodes_.push_back(node.right());
    }
    for (size_t leaf = first; leaf < nodes_.size(); ++leaf) {
      const Node& node = tree.nodes[nodes_[leaf]];
      values_.push_back(tree.has_vector_leaves() ? node.value_row : node.value);
    }
    first_leaves_.push_back(nodes_.size());
    most_leaves_ = std::max(most_leaves_, nodes_.size() - first);
  }
  // So far, each fork has its test's number and whether the missing values go left.
  tests_.emplace(distinct, features);
  for (Fork& fork : forks_) {
    const SplitTests::Answers both = tests_->of_test(fork.left.by_value);
    fork.left = {both.by_value, fork.left.by_missing != 0 ? both.by_missing : SplitTests::kNoRows};
  }
}

void BitsetPredictor::route(size_t tree, Scratch& scratch, Numbers& numbers) const {
  dispatch([leaves = first_leaves_[tree + 1] - first_leaves_[tree],
            forks = forks_.data() + (first_leaves_[tree] - tree), answers = scratch.answers.data(),
            reached = scratch.reached.data(), out = numbers.data()](auto) {
    reached[0] = ~RowSet{};
    for (size_t next = 1; next < leaves; ++next) {
      const Fork fork = forks[next - 1];
      const RowSet& all = reached[fork.number];
      reached[next] = all & ~(answers[fork.left.by_value] | answers[fork.left.by_missing]);
      reached[fork.number] = all ^ reached[next];
    }
    std::array<RowSet, 16> planes;
    number_leaves(reached, leaves, {planes.data(), leaves > 256 ? size_t{16} : 8});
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
      values[i] = &values_[first_leaves_[group[i]]];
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
    dispatch([&, &tree = forest_.trees[index], values = &values_[first_leaves_[index]]](auto) {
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
      by_row[row * trees + tree] = nodes_[first_leaves_[tree] + numbers[row]];
  }
}

}  // namespace gradwood
