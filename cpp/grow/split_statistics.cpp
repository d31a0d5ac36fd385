#include "grow/split_statistics.h"

#include <algorithm>
#include <numeric>
#include <vector>

#include "core/bits.h"
#include "grow/fixed_gradients.h"
#include "simd/dispatch.h"
#include "simd/elementary.h"

namespace gradwood {
namespace {

constexpr size_t kBlockRows = GradientColumn::kBlockRows;

// Neighbouring rows often share a leaf. With a sum each, neither waits for the other.
constexpr size_t kCopies = 4;

// In units of the largest square.
double sum_of_squares(const GradientColumn& gradients, const Workers& workers) {
  constexpr double kUnits = 0x1p28;
  std::vector<int64_t> sums(workers.count());
  workers.for_blocks(gradients.rows, kBlockRows, 1, [&](Range rows, size_t worker) {
    sums[worker] += gradients.with_pairs(rows, [&](const GradPair* pairs) {
      return dispatch([pairs, rows, scale = 1 / gradients.summary.grad.largest()](auto) {
        int64_t sum = 0;
        for (size_t i = 0; i < rows.size(); ++i)
          sum += round_to_integer(power<2>(pairs[i].grad * scale) * kUnits);
        return sum;
      });
    });
  });
  int64_t total = std::accumulate(sums.begin(), sums.end(), int64_t{0});
  workers.peers().sum<int64_t>({&total, 1});
  return static_cast<double>(total) / kUnits;
}

}  // namespace

void weigh_nodes(Tree& tree, Span<const NodeId> leaves, Span<const uint8_t> sampled,
                 Span<const double> weights, double total_weight, const Workers& workers) {
  const double unit = weights.empty() ? 1 : unit_for(total_weight, 50);
  const size_t nodes = tree.nodes.size();
  std::vector<std::vector<int64_t>> partial(workers.count());
  workers.for_blocks(leaves.size(), 4 * kBlockRows, 1, [&](Range rows, size_t worker) {
    partial[worker].resize(nodes * kCopies);
    const auto add = [rows, leaf = leaves.data(),
                      sums = partial[worker].data()](const auto& weight_of) {
      for (size_t row = rows.begin; row < rows.end; ++row)
        sums[leaf[row] * kCopies + row % kCopies] += weight_of(row);
    };
    if (weights.empty() && sampled.empty()) return add([](size_t) { return 1; });
    add([=, scale = 1 / unit](size_t row) {
      const int64_t weight = weights.empty() ? 1 : round_to_integer(weights[row] * scale);
      return sampled.empty() ? weight : weight * sampled[row];
    });
  });

  std::vector<int64_t> sums(nodes);
  for (const std::vector<int64_t>& part : partial) {
    for (size_t i = 0; i < part.size(); ++i) sums[i / kCopies] += part[i];
  }
  workers.peers().sum<int64_t>(sums);
  for (size_t id = nodes; id-- > 0;) {
    Node& node = tree.nodes[id];
    if (!node.is_leaf()) sums[id] = sums[node.left] + sums[node.right()];
    node.cover = static_cast<double>(sums[id]) * unit;
  }
}

double dispersion_of(const GradientColumn& gradients, double share, const Tree& tree,
                     const Workers& workers) {
  const double unit = gradients.summary.grad.largest();
  if (unit < 1e-300 || tree.nodes[0].is_leaf()) return 0;
  return share * sum_of_squares(gradients, workers) * (unit / tree.nodes[0].cover) * unit;
}

// On noise, a gain is half of χ² times the gradients' dispersion. The highest of n such χ² is about
// 2 ln n, and a free partition of categories adds up to one for each.
void discount_chance(Tree& tree, double dispersion, const Cuts& cuts) {
  constexpr double kCutsOfAColumn = 64;
  constexpr double kLeastKept = 0.01;  // so that weak splits still have an order
  const double by_search = 2 * logarithm(kCutsOfAColumn * static_cast<double>(cuts.size()));
  for (Node& node : tree.nodes) {
    if (node.is_leaf()) continue;
    const double by_chance = dispersion / 2 * (by_search + cuts[node.feature].categories);
    node.gain = std::max(kLeastKept * node.gain, node.gain - by_chance);
  }
}

}  // namespace gradwood
