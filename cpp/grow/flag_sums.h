// A node's sums where each of several flags is set, from one pass over its rows.
#pragma once

#include <array>
#include <cstdint>

#include "grow/bag.h"
#include "simd/dispatch.h"
#include "simd/lanes.h"

namespace gradwood {

constexpr size_t kFlagsTogether = 4;

template <class Value>
using OfFlags = std::array<Value, kFlagsTogether>;

// The parts of PackedSums, for each flag.
struct FlagSums {
  OfFlags<int64_t> grad;
  OfFlags<int64_t> hess_and_rows;
};

// after_row(draw, hess_and_rows) sees the running sums.
template <bool kWithGradients, class AfterRow>
FlagSums add_up_flags(const Flags& flags, const OfFlags<FeatureId>& ids, Span<const Draw> draws,
                      const AfterRow& after_row) {
  return dispatch([&, after_row](auto) {
    OfFlags<uint64_t> masks;
    for (size_t lane = 0; lane < kFlagsTogether; ++lane) masks[lane] = flags.mask_of(ids[lane]);
    const auto add_up = [=, words = flags.words()](size_t width, OfFlags<size_t> at) {
      OfFlags<int64_t> grad{};
      OfFlags<int64_t> hess_and_rows{};
      for (const Draw& draw : draws) {
        const uint64_t* const row = words + draw.row * width;
        const OfFlags<uint64_t> own{row[at[0]], row[at[1]], row[at[2]], row[at[3]]};
        for_lanes<kFlagsTogether>([&, sums = draw.sums](size_t lane) {
          const int64_t is_set = -static_cast<int64_t>((own[lane] & masks[lane]) == masks[lane]);
          hess_and_rows[lane] += sums.hess_and_rows & is_set;
          if constexpr (kWithGradients) grad[lane] += sums.grad & is_set;
        });
        after_row(draw, hess_and_rows);
      }
      return FlagSums{grad, hess_and_rows};
    };
    if (flags.words_per_row() == 1) return add_up(1, {});  // which reads the word once
    return add_up(flags.words_per_row(), {flags.word_of(ids[0]), flags.word_of(ids[1]),
                                          flags.word_of(ids[2]), flags.word_of(ids[3])});
  });
}

}  // namespace gradwood
