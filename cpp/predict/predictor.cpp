#include "predict/predictor.h"

#include <algorithm>
#include <optional>

#include "core/bits.h"
#include "core/error.h"

namespace gradwood {

Predictor::Predictor(const Forest& forest, size_t features)
    : forest_(forest), used_(forest, features) {
  for (const Tree& tree : forest.trees) {
    const size_t leaves = tree.nodes.size() / 2 + 1;
    fits_bitsets_ &= leaves <= BitsetPredictor::kMostLeaves;
    of_trees_.of_block += 150 + 12 * leaves;
    of_trees_.of_bitset_row += 2;
    of_trees_.of_walked_row += 9 * static_cast<size_t>(bit_width(leaves));
  }
}

Predictor::Costs Predictor::costs_on(const Table& table) const {
  const size_t values = table.is_sparse() ? table.values_per_row() : used_.ids.size();
  return {of_trees_.of_block + 50 * used_.ids.size(), of_trees_.of_bitset_row + 15 * values + 1,
          of_trees_.of_walked_row + 3 * values + 1};
}

// Calls visit(the predictor, rows, its scratch space, space for the margins) on each block.
template <class Visit>
void Predictor::for_blocks(const Table& table, Traversal way, const Workers& workers,
                           const Visit& visit) const {
  constexpr size_t kTileValues = size_t{1} << 15U;
  if (table.features() != used_.positions.size()) {
    fail("the table has ", table.features(), " features, but the model has ",
         used_.positions.size());
  }
  const auto run = [&](const auto& method, size_t height, size_t cycles, const auto&... arguments) {
    struct alignas(kCacheLine) Own {
      std::optional<typename std::decay_t<decltype(method)>::Scratch> scratch;
      Planes<double> margins;
    };
    std::vector<Own> all(workers.count());
    workers.for_blocks(table.rows(), height, cycles / 2, [&](Range rows, size_t worker) {
      Own& own = all[worker];
      if (!own.scratch) {
        own.scratch.emplace(method, arguments...);
        own.margins = {forest_.outputs(), height};
      }
      visit(method, rows, *own.scratch, own.margins);
    });
  };

  const Costs costs = costs_on(table);
  const size_t height = std::clamp<size_t>(table.rows(), 1, RowSet::kRows);
  const size_t of_bitsets = costs.of_block / height + costs.of_bitset_row;
  if (fits_bitsets_ && (way == Traversal::kCheapest ? of_bitsets < costs.of_walked_row
                                                    : way == Traversal::kByBitsets))
    return run(bitsets_.get(forest_, table.features()), height, of_bitsets);
  const size_t in_cache = std::clamp<size_t>(kTileValues / (used_.ids.size() + 1), 16, 2048);
  const size_t shared = std::clamp<size_t>(ceil_div(table.rows(), workers.count()), 1, in_cache);
  run(traversal_.get(forest_, used_), shared, costs.of_walked_row, table, shared);
}

void Predictor::predict(const Table& table, Span<const double> offsets, size_t trees, Link link,
                        const Workers& workers, double* out, Traversal way) const {
  const size_t outputs = forest_.outputs();
  if (!offsets.empty() && offsets.size() != table.rows() * outputs) {
    fail("offset needs ", outputs, " values for each of ", table.rows(), " rows, but has ",
         offsets.size(), " in all");
  }
  for_blocks(table, way, workers,
             [&](const auto& method, Range rows, auto& scratch, Planes<double>& margins) {
               const size_t count = rows.size();
               for (size_t output = 0; output < outputs; ++output) {
                 std::fill_n(margins[output], count, forest_.base[output]);
                 for (size_t i = 0; i < count && !offsets.empty(); ++i) {
                   margins[output][i] += offsets[(rows.begin + i) * outputs + output];
                 }
               }
               method.add_leaves(table, rows, trees, scratch, margins);
               respond(link, margins, {0, count}, margins, 0);
               margins.copy_by_row(count, out + rows.begin * outputs);
             });
}

void Predictor::find_leaves(const Table& table, size_t trees, const Workers& workers,
                            NodeId* out) const {
  for_blocks(table, Traversal::kCheapest, workers,
             [&](const auto& method, Range rows, auto& scratch, auto&) {
               method.find_leaves(table, rows, trees, scratch, out + rows.begin * trees);
             });
}

}  // namespace gradwood
