// Floating-point sums over rows in one fixed order, whatever the threads and instruction set.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <numeric>
#include <vector>

#include "core/workers.h"

namespace gradwood {

// Adds up what fill(rows, terms) writes: one term for each of at most kSumBlock rows.
constexpr size_t kSumBlock = 2048;

template <class Fill>
double sum_blocks(size_t rows, const Workers& workers, const Fill& fill) {
  std::vector<double> sums(ceil_div(rows, kSumBlock));
  workers.for_blocks(rows, kSumBlock, 2, [&](Range block, size_t) {
    constexpr size_t kChains = 8;  // independent, so that they can be a vector's lanes
    std::array<double, kSumBlock> terms;
    fill(block, terms.data());
    const size_t padded = round_up(block.size(), kChains);
    std::fill(terms.data() + block.size(), terms.data() + padded, 0);
    std::array<double, kChains> chains{};
    for (size_t i = 0; i < padded; i += kChains) {
      for (size_t chain = 0; chain < kChains; ++chain) chains[chain] += terms[i + chain];
    }
    sums[block.begin / kSumBlock] = std::accumulate(chains.begin(), chains.end(), 0.0);
  });
  return std::accumulate(sums.begin(), sums.end(), 0.0);
}

}  // namespace gradwood
