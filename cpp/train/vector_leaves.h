// One tree for all the outputs, with a value for each in every leaf. It is grown on a random
// projection of their gradients, whose gains estimate the sum of theirs (Iosipoi and Vakhrushev
// 2022), and so costs no more to grow than a tree for one.
#pragma once

#include <algorithm>
#include <vector>

#include "core/random.h"
#include "model/tree.h"
#include "objective/gradients.h"
#include "simd/dispatch.h"

namespace gradwood {

// Fills the one output of `sketch`. Each output counts alike, whatever its units.
inline void project(Span<const GradientColumn> outputs, RandomKey key, const Workers& workers,
                    Gradients& sketch) {
  const auto count = static_cast<double>(outputs.size());
  double typical = 0;
  for (const GradientColumn& each : outputs) typical += each.summary.grad.largest() / count;
  std::vector<double> factors;
  for (const GradientColumn& each : outputs) {
    const double largest = each.summary.grad.largest();
    const double sign = key.with(factors.size()).chance(0.5) ? 1 : -1;
    factors.push_back(largest > 1e-30 * typical ? sign * (typical / largest) : 0);
  }
  sketch.fill({}, workers, [&](Planes<GradPair>& pairs, Range rows, size_t) {
    dispatch([&, sums = pairs[0] + rows.begin](auto) {
      std::fill_n(sums, rows.size(), GradPair{});
      for (size_t output = 0; output < outputs.size(); ++output) {
        const GradPair* own = &outputs[output].pairs[rows.begin];
        const GradPair factor{factors[output], 1 / count};
        for (size_t i = 0; i < rows.size(); ++i)
          sums[i] = {sums[i].grad + own[i].grad * factor.grad,
                     sums[i].hess + own[i].hess * factor.hess};
      }
    });
  });
}

// Gives each leaf a row of zeros for its values. Splits share row 0.
inline void give_vector_leaves(Tree& tree, size_t outputs) {
  uint32_t rows = 1;
  for (Node& node : tree.nodes) {
    node.value = 0;
    node.value_row = node.is_leaf() ? rows++ : 0;
  }
  tree.all_values.assign(rows * outputs, 0);
}

}  // namespace gradwood
