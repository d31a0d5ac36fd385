#include "predict/predictor.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <optional>

#include "core/error.h"

namespace gradwood {

Predictor::Predictor(const Forest& forest, size_t features)
    : forest_(forest), used_(forest, features) {
  constexpr uint32_t kPositionMask = (1U << 30U) - 1;
  for (const Tree& tree : forest.trees) {
    std::vector<Step>& steps = steps_.emplace_back();
    steps.reserve(tree.nodes.size());
    for (const Node& node : tree.nodes) {
      if (node.is_leaf()) {
        steps.push_back({kMissing, static_cast<NodeId>(steps.size()), 0, 0, 0});
      } else {
        steps.push_back({node.threshold, node.left, used_.positions[node.feature] & kPositionMask,
                         !node.missing_left, node.category_count > 0});
      }
    }
  }
}

void Predictor::descend(size_t tree, const double* values, size_t count, NodeId* at) const {
  const Tree& source = forest_.trees[tree];
  const Step* steps = steps_[tree].data();
  std::fill_n(at, count, 0);
  for (NodeId moved = 1; moved != 0;) {
    moved = 0;
    for (size_t i = 0; i < count; ++i) {
      const Step step = steps[at[i]];
      const double value = values[step.position * kTileHeight + i];
      NodeId right = static_cast<NodeId>(value >= step.threshold) |
                     (static_cast<NodeId>(std::isnan(value)) & step.missing_right);
      if (step.by_category) right = source.goes_left(source.nodes[at[i]], value) ? 0 : 1;
      moved |= at[i] ^ step.left;
      at[i] = step.left + right;
    }
  }
}

template <class Visit>
void Predictor::for_tiles(const Table& table, size_t trees, const Workers& workers,
                          const Visit& visit) const {
  if (table.features() != used_.positions.size()) {
    fail("the table has ", table.features(), " features, but the model has ",
         used_.positions.size());
  }
  std::vector<std::optional<Tile>> tiles(workers.count());
  workers.for_blocks(table.rows(), kTileHeight, 8 * trees + used_.ids.size(),
                     [&](Range rows, size_t worker) {
                       std::optional<Tile>& tile = tiles[worker];
                       if (!tile) tile.emplace(table, used_);
                       visit(rows, tile->load(rows), worker);
                     });
}

void Predictor::predict(const Table& table, Span<const double> offsets, size_t trees, Link link,
                        const Workers& workers, double* out) const {
  const size_t outputs = forest_.outputs();
  if (!offsets.empty() && offsets.size() != table.rows() * outputs) {
    fail("offset needs ", outputs, " values for each of ", table.rows(), " rows, but has ",
         offsets.size(), " in all");
  }
  auto all_margins = workers.each([&] { return Planes<double>(outputs, kTileHeight); });
  for_tiles(table, trees, workers, [&](Range rows, const double* values, size_t worker) {
    Planes<double>& margins = all_margins[worker];
    const size_t count = rows.size();
    for (size_t output = 0; output < outputs; ++output) {
      std::fill_n(margins[output], count, forest_.base[output]);
      for (size_t i = 0; i < count && !offsets.empty(); ++i) {
        margins[output][i] += offsets[(rows.begin + i) * outputs + output];
      }
    }
    std::array<NodeId, kTileHeight> leaves;
    for (size_t index = 0; index < trees; ++index) {
      const Tree& tree = forest_.trees[index];
      descend(index, values, count, leaves.data());
      const Range added = forest_.outputs_of(tree);
      for (size_t output = added.begin; output < added.end; ++output) {
        for (size_t i = 0; i < count; ++i)
          margins[output][i] += forest_.value(tree, leaves[i], output);
      }
    }
    respond(link, margins, {0, count}, margins, 0);
    margins.copy_by_row(count, out + rows.begin * outputs);
  });
}

void Predictor::find_leaves(const Table& table, size_t trees, const Workers& workers,
                            NodeId* out) const {
  for_tiles(table, trees, workers, [&](Range rows, const double* values, size_t) {
    std::array<NodeId, kTileHeight> leaves;
    for (size_t tree = 0; tree < trees; ++tree) {
      descend(tree, values, rows.size(), leaves.data());
      for (size_t i = 0; i < rows.size(); ++i) out[(rows.begin + i) * trees + tree] = leaves[i];
    }
  });
}

}  // namespace gradwood
