// Sums and weighted means over the rows of a table, those of the other processes included.
#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "core/sum.h"
#include "core/workers.h"
#include "data/targets.h"
#include "simd/dispatch.h"

namespace gradwood {

// The sum of term(row) over this process's rows, each times its weight unless there are none.
template <class Term>
OrderlessSum own_sum(size_t rows, Span<const double> weights, const Workers& workers,
                     const Term& term) {
  constexpr size_t kBlockRows = 2048;
  std::vector<OrderlessSum> sums(workers.count());
  workers.for_blocks(rows, kBlockRows, 2, [&](Range block, size_t worker) {
    dispatch([=, &sum = sums[worker]](auto) {
      std::array<double, kBlockRows> terms;
      for (size_t i = 0; i < block.size(); ++i) terms[i] = term(block.begin + i);
      if (!weights.empty()) {
        for (size_t i = 0; i < block.size(); ++i) terms[i] *= weights[block.begin + i];
      }
      sum.add({terms.data(), block.size()});
    });
  });
  for (size_t worker = 1; worker < sums.size(); ++worker) sums[0].merge(sums[worker]);
  return sums[0];
}

template <class Term>
double row_sum(size_t rows, Span<const double> weights, const Workers& workers, const Term& term) {
  OrderlessSum sum = own_sum(rows, weights, workers, term);
  workers.peers().sum<OrderlessSum>({&sum, 1});
  return sum.value();
}

template <class Term>
double row_mean(const Targets& targets, const Workers& workers, const Term& term) {
  const size_t rows = targets.rows();
  std::array<OrderlessSum, 2> sums{own_sum(rows, targets.weights, workers, term)};
  if (targets.weights.empty() && workers.peers().is_alone())
    return sums[0].value() / static_cast<double>(rows);
  sums[1] = own_sum(rows, targets.weights, workers, [](size_t) { return 1.0; });
  workers.peers().sum<OrderlessSum>(sums);
  return sums[0].value() / sums[1].value();
}

}  // namespace gradwood
