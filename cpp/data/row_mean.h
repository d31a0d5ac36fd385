// Weighted means over the rows of a table.
#pragma once

#include <cstddef>

#include "core/sum.h"
#include "data/targets.h"
#include "simd/dispatch.h"

namespace gradwood {

// The sum of term(row), each times its entry in `weights` unless that is empty.
template <class Term>
double row_sum(size_t rows, Span<const double> weights, const Workers& workers, const Term& term) {
  return sum_blocks(rows, workers, [&](Range block, double* terms) {
    dispatch([=](auto) {
      for (size_t i = 0; i < block.size(); ++i) terms[i] = term(block.begin + i);
      if (weights.empty()) return;
      for (size_t i = 0; i < block.size(); ++i) terms[i] *= weights[block.begin + i];
    });
  });
}

template <class Term>
double row_mean(const Targets& targets, const Workers& workers, const Term& term) {
  const size_t rows = targets.rows();
  const double total = targets.weights.empty()
                           ? static_cast<double>(rows)
                           : row_sum(rows, targets.weights, workers, [](size_t) { return 1.0; });
  return row_sum(rows, targets.weights, workers, term) / total;
}

}  // namespace gradwood
