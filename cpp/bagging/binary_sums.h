// A node's sums where each of several binary features is set, from one pass over its rows.
#pragma once

#include <array>
#include <cstdint>

#include "bagging/bag.h"
#include "simd/dispatch.h"
#include "simd/lanes.h"

namespace gradwood {

constexpr size_t kBinariesTogether = 4;

template <class Value>
using OfBinaries = std::array<Value, kBinariesTogether>;

// The parts of PackedSums, for each binary feature.
struct BinarySums {
  OfBinaries<int64_t> grad;
  OfBinaries<int64_t> hess_and_rows;
};

// after_row(draw, hess_and_rows) sees the running sums.
template <bool kWithGradients, class AfterRow>
BinarySums add_up_binaries(const BinaryFeatures& binaries, const OfBinaries<FeatureId>& ids,
                           Span<const Draw> draws, const AfterRow& after_row) {
  return dispatch([&, after_row](auto) {
    OfBinaries<uint64_t> masks;
    for (size_t lane = 0; lane < kBinariesTogether; ++lane)
      masks[lane] = binaries.mask_of(ids[lane]);
    const auto add_up = [=, words = binaries.words()](size_t width, OfBinaries<size_t> at) {
      OfBinaries<int64_t> grad{};
      OfBinaries<int64_t> hess_and_rows{};
      for (const Draw& draw : draws) {
        const uint64_t* const row = words + draw.row * width;
        const OfBinaries<uint64_t> own{row[at[0]], row[at[1]], row[at[2]], row[at[3]]};
        for_lanes<kBinariesTogether>([&, sums = draw.sums](size_t lane) {
          const int64_t is_set = -static_cast<int64_t>((own[lane] & masks[lane]) == masks[lane]);
          hess_and_rows[lane] += sums.hess_and_rows & is_set;
          if constexpr (kWithGradients) grad[lane] += sums.grad & is_set;
        });
        after_row(draw, hess_and_rows);
      }
      return BinarySums{grad, hess_and_rows};
    };
    if (binaries.words_per_row() == 1) return add_up(1, {});  // which reads the word once
    return add_up(binaries.words_per_row(), {binaries.word_of(ids[0]), binaries.word_of(ids[1]),
                                             binaries.word_of(ids[2]), binaries.word_of(ids[3])});
  });
}

}  // namespace gradwood
