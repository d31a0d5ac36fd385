#include "grow/leaf_values.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <vector>

#include "core/bits.h"
#include "grow/fixed_gradients.h"
#include "grow/regulariser.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr size_t kBlockRows = GradientColumn::kBlockRows;

// Among few leaves, neighbouring rows often share one. With a sum each, neither waits for the
// other.
size_t sums_per_node(size_t nodes) { return nodes <= 1024 ? 4 : 1; }

void add_rows(const GradPair* pairs, const NodeId* leaves, const uint8_t* sampled, size_t count,
              GradPair scale, size_t copies, WideCell* sums) {
  std::array<WideCell, kBlockRows> cells;
  for (size_t i = 0; i < count; ++i) {
    cells[i] = {round_to_integer(pairs[i].grad * scale.grad),
                round_to_integer(pairs[i].hess * scale.hess)};
  }
  for (size_t i = 0; i < count && sampled != nullptr; ++i) {
    const int64_t keep = -int64_t{sampled[i]};
    cells[i] = {cells[i].grad & keep, cells[i].hess & keep};
  }
  for (size_t i = 0; i < count; ++i) sums[leaves[i] * copies + (i & (copies - 1))] += cells[i];
}

}  // namespace

void fit_leaves(Tree& tree, const GradientColumn& gradients, const NodeId* leaves,
                Span<const uint8_t> sampled, const TreeParams& params, const Workers& workers) {
  const Units units = finest_units(gradients);
  const size_t nodes = tree.nodes.size();
  const size_t copies = sums_per_node(nodes);
  std::vector<std::vector<WideCell>> partial(workers.count());
  workers.for_blocks(gradients.rows, kBlockRows, 1, [&](Range rows, size_t worker) {
    partial[worker].resize(nodes * copies);
    gradients.with_pairs(rows, [&](const GradPair* pairs) {
      dispatch([&](auto) {
        add_rows(pairs, leaves + rows.begin, sampled.empty() ? nullptr : &sampled[rows.begin],
                 rows.size(), {1 / units.grad, 1 / units.hess}, copies, partial[worker].data());
      });
    });
  });

  const Regulariser regulariser(params, units);
  std::vector<WideCell> sums(nodes);
  for (const std::vector<WideCell>& part : partial) {
    for (size_t first = 0, id = 0; first < part.size(); first += copies, ++id) {
      for (size_t copy = 0; copy < copies; ++copy) sums[id] += part[first + copy];
    }
  }
  workers.peers().sum<WideCell>(sums);
  for (size_t id = nodes; id-- > 0;) {
    Node& node = tree.nodes[id];
    if (!node.is_leaf()) {
      sums[id] += sums[node.left];
      sums[id] += sums[node.right()];
    }
    // Without curvature or λ, there is no step that minimises the loss.
    const auto hess = static_cast<double>(sums[id].hess);
    const bool is_flat = hess == 0 && params.reg_lambda == 0;
    node.value = is_flat ? 0
                         : regulariser.weight(static_cast<double>(sums[id].grad), hess) *
                               units.grad / units.hess;
    node.cover = hess * units.hess;
  }
}

void fit_leaves_to_residuals(Tree& tree, const Objective& objective, const Targets& targets,
                             const double* margins, const NodeId* leaves,
                             Span<const uint8_t> sampled, const TreeParams& params,
                             const Workers& workers) {
  ResidualGroups groups(
      tree.nodes.size(), targets, workers,
      [&](size_t row) { return sampled.empty() || sampled[row] != 0 ? leaves[row] : kNoGroup; },
      [&, labels = targets.labels_of(tree.output)](size_t row) {
        return labels[row] - margins[row];
      });
  const std::vector<double> centres = groups.centres(objective.centre(tree.output));
  const double limit = params.max_delta_step > 0 ? params.max_delta_step : HUGE_VAL;
  for (size_t id = 0; id < centres.size(); ++id) {
    if (groups.weight(id) == 0) continue;
    tree.nodes[id].cover = groups.weight(id);
    tree.nodes[id].value = std::clamp(centres[id], -limit, limit);
  }
  tree.add_up_covers();
  tree.average_values();
}

void smooth_values(Tree& tree, double half_cover) {
  for (const Node& node : tree.nodes) {
    if (node.is_leaf()) continue;
    for (const NodeId id : {node.left, node.right()}) {
      Node& child = tree.nodes[id];
      child.value =
          node.value + (child.value - node.value) * (child.cover / (child.cover + half_cover));
    }
  }
}

}  // namespace gradwood
