#include "explain/shap.h"

#include <algorithm>
#include <map>
#include <optional>
#include <vector>

#include "explain/path_walker.h"

namespace gradwood {
namespace {

// Enough to be exact for 192 features on one path, and to reach rounding error for many more.
constexpr size_t kMostPoints = 96;

// What does not depend on the rows.
struct Plan {
  Plan(const Forest& forest, const Schema& schema)
      : used(forest, schema.width()), players(used, schema), bias(forest.base) {
    for (const Tree& tree : forest.trees) {
      std::vector<size_t> depths(tree.nodes.size());
      std::vector<double> shares(tree.nodes.size(), 1);
      const Range outputs = forest.outputs_of(tree);
      for (NodeId id = 0; id < tree.nodes.size(); ++id) {
        const Node& node = tree.nodes[id];
        if (node.is_leaf()) {
          for (size_t output = outputs.begin; output < outputs.end; ++output)
            bias[output] += shares[id] * forest.value(tree, id, output);
          continue;
        }
        for (const NodeId child : {node.left, node.right()}) {
          depths[child] = depths[id] + 1;
          shares[child] = shares[id] * cover_share(tree, node, child);
        }
      }
      const size_t degree =
          std::min(*std::max_element(depths.begin(), depths.end()), players.size());
      const size_t points = std::min(ceil_div(degree, 2), kMostPoints);
      of_trees.push_back(points == 0 ? nullptr
                                     : &quadratures.try_emplace(points, points).first->second);
    }
  }

  UsedFeatures used;
  Players players;
  std::vector<double> bias;
  std::map<size_t, Quadrature> quadratures;
  std::vector<const Quadrature*> of_trees;  // null for a tree without a split
};

// Mirrors the upper triangle, and leaves on the diagonal what the pairs do not explain.
void complete_matrix(double* matrix, size_t width, Span<const FeatureId> ids) {
  for (const size_t a : ids) {
    for (const size_t b : ids) {
      if (a == b) continue;
      matrix[a * width + b] = matrix[std::min(a, b) * width + std::max(a, b)];
      matrix[a * width + a] -= matrix[a * width + b];
    }
  }
}

}  // namespace

void shap_values(const Model& model, const Table& table, bool interactions, const Workers& workers,
                 double* out) {
  const Forest& forest = model.forest;
  const Plan plan(forest, model.schema);
  const Players& players = plan.players;
  const size_t width = model.schema.features.size() + 1;
  const size_t size = interactions ? width * width : width;  // of one row's result for one output
  const size_t stride = size * forest.outputs();
  const size_t step = interactions ? width + 1 : 1;
  std::vector<std::optional<Tile>> tiles(workers.count());
  auto walkers = workers.each([&] { return PathWalker(forest, plan.used, players); });
  workers.for_blocks(
      table.rows(), kTileHeight, 200 * forest.trees.size(), [&](Range rows, size_t worker) {
        if (!tiles[worker]) tiles[worker].emplace(table, plan.used, kTileHeight);
        const double* tile = tiles[worker]->load(rows);
        const size_t each = players.size() * kTileHeight;
        std::vector<double> totals(forest.outputs() * each);
        for (size_t index = 0; index < forest.trees.size(); ++index) {
          if (plan.of_trees[index] == nullptr) continue;
          const Tree& tree = forest.trees[index];
          const auto walk = [&](size_t wanted, size_t output) {
            double* const pairs =
                interactions ? out + rows.begin * stride + output * size : nullptr;
            walkers[worker].walk(tree, wanted, *plan.of_trees[index], tile, rows.size(),
                                 {&totals[output * each], pairs, width, stride});
            workers.poll();
          };
          if (tree.has_vector_leaves() && !interactions) {
            walk(PathWalker::kAllOutputs, 0);
            continue;
          }
          const Range outputs = forest.outputs_of(tree);
          for (size_t output = outputs.begin; output < outputs.end; ++output) walk(output, output);
        }
        for (size_t output = 0; output < forest.outputs(); ++output) {
          double* const first = out + rows.begin * stride + output * size;
          for (size_t i = 0; i < rows.size(); ++i) {
            double* const result = first + i * stride;
            for (size_t player = 0; player < players.size(); ++player) {
              const double credit = totals[output * each + player * kTileHeight + i];
              players.share(player, credit, result, step);
              const auto [a, b] = players.sources[player];
              if (interactions && a != b) result[a * width + b] += credit / 4;
            }
            result[size - 1] += plan.bias[output];
            if (interactions) complete_matrix(result, width, players.columns);
          }
        }
      });
}

}  // namespace gradwood
