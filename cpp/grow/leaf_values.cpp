#include "grow/leaf_values.h"

#include <array>

#include "core/bits.h"
#include "core/planes.h"
#include "grow/fixed_gradients.h"
#include "grow/regulariser.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr size_t kBlockRows = 1024;

void add_rows(const GradPair* pairs, const NodeId* leaves, const uint8_t* sampled, size_t count,
              GradPair scale, WideCell* sums) {
  std::array<WideCell, kBlockRows> cells;
  for (size_t i = 0; i < count; ++i) {
    cells[i] = {round_to_integer(pairs[i].grad * scale.grad),
                round_to_integer(pairs[i].hess * scale.hess)};
  }
  for (size_t i = 0; i < count && sampled != nullptr; ++i) {
    const int64_t keep = -int64_t{sampled[i]};
    cells[i] = {cells[i].grad & keep, cells[i].hess & keep};
  }
  for (size_t i = 0; i < count; ++i) sums[leaves[i]] += cells[i];
}

}  // namespace

void fit_leaves(Tree& tree, const GradientColumn& gradients, const NodeId* leaves,
                Span<const uint8_t> sampled, const TreeParams& params, const Workers& workers) {
  const Units units = finest_units(gradients);
  const size_t nodes = tree.nodes.size();
  const size_t team = workers.count_for(gradients.pairs.size());
  Planes<WideCell> partial(team, nodes);
  std::fill_n(partial[0], team * partial.stride(), WideCell{});
  workers.for_blocks(gradients.pairs.size(), kBlockRows, 1, [&](Range rows, size_t worker) {
    dispatch([&](auto) {
      add_rows(&gradients.pairs[rows.begin], leaves + rows.begin,
               sampled.empty() ? nullptr : &sampled[rows.begin], rows.size(),
               {1 / units.grad, 1 / units.hess}, partial[worker]);
    });
  });

  const Regulariser regulariser(params, units);
  WideCell* sums = partial[0];
  for (size_t id = nodes; id-- > 0;) {
    Node& node = tree.nodes[id];
    for (size_t worker = 1; worker < team; ++worker) sums[id] += partial[worker][id];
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

}  // namespace gradwood
