// The best cut for more than two classes: the one that removes the most squared error from all the
// classes' indicators, which is Gini's criterion.
#pragma once

#include <algorithm>
#include <array>
#include <vector>

#include "bagging/bag.h"
#include "bagging/binary_sums.h"
#include "hist/best_cut.h"
#include "simd/lanes.h"

namespace gradwood {

class ClassSearch {
 public:
  ClassSearch(const BinnedTable& table, size_t classes);

  // Numbers the classes that the node has, so that small nodes pay for no others.
  void start(const Bag& bag, NodeId node);

  // A feature takes these steps in turn: its rows are visited with adder(); if it is listed, those
  // with no entry are put at their ordinal; best() is asked; and the ordinals are cleared.
  auto adder() {
    return [homes = homes_.data(), shift = shift_](const Draw& draw, uint32_t ordinal) {
      homes[draw.label][size_t{ordinal} * kBlock] += draw.sums.hess_and_rows >> shift;
    };
  }
  void put_rest_at(uint32_t ordinal, Span<const uint32_t> ordinals);
  template <class Lanes>
  Cut best(Lanes lanes, Span<const uint32_t> ordinals, RunningSums lefts, const Sums& missing,
           const Sums& total, const Regulariser& regulariser);
  void clear(Span<const uint32_t> ordinals);

  // The sums where each binary feature is set, and the gain of parting those rows from the others.
  BinarySums add_up(const BinaryFeatures& binaries, const OfBinaries<FeatureId>& ids,
                    Span<const Draw> draws);
  OfBinaries<double> gains_of_binaries(const BinarySums& sums, const Sums& total,
                                       const Regulariser& regulariser) const;

 private:
  // A number for each of as many classes as fill a vector.
  static constexpr uint32_t kBlock = 4;
  using Block = std::array<double, kBlock>;

  // `squares` adds up, over the classes, the square of the class's weight on the left times the
  // node's, less the class's in the node times the left's. A cut that is not allowed gains 0.
  template <class Lanes>
  static double gain_of(Lanes lanes, double squares, const Sums& left, const Sums& total,
                        const Regulariser& regulariser) {
    const Sums right = total - left;
    const double gain = squares / (2 * lanes.to_double(total.hess) * lanes.to_double(left.hess) *
                                   lanes.to_double(right.hess));
    const bool allowed =
        regulariser.allows_leaf(std::min(left.hess, right.hess), std::min(left.rows, right.rows));
    return bit_cast<double>(bit_cast<int64_t>(gain) & -static_cast<int64_t>(allowed));
  }

  size_t blocks() const { return ceil_div(count_, kBlock); }

  const size_t bins_;
  int shift_ = 0;
  size_t count_ = 0;                         // of the node's classes
  std::vector<uint32_t> labels_;             // of those, in the order of their rows
  std::vector<Block> totals_;                // their weights
  std::vector<int64_t*> homes_;              // each class's cell at ordinal 0
  std::vector<OfBinaries<int64_t>> so_far_;  // running weights, after each class
  Buffer<int64_t> cells_;  // for each block and ordinal, and all zero between features
  Buffer<Block> squares_;  // for each cut
};

// `lefts` has the padded running sums of the ordinals. `missing` are the last one's, if they go
// left. The loops over lanes are kept apart, since only then does `own` stay in a register.
template <class Lanes>
Cut ClassSearch::best(Lanes lanes, Span<const uint32_t> ordinals, RunningSums lefts,
                      const Sums& missing, const Sums& total, const Regulariser& regulariser) {
  const size_t count = ordinals.size();
  const size_t padded = round_up(count, kBinAlignment);
  const auto whole = static_cast<double>(total.hess);
  Block* __restrict const squares = squares_.data();
  std::fill_n(squares, padded, Block{});
  for (size_t block = 0; block < blocks(); ++block) {
    const int64_t* const cells = &cells_[block * bins_ * kBlock];
    const Block in_all = totals_[block];
    std::array<int64_t, kBlock> own;
    for_lanes<kBlock>([&, mask = missing.empty() ? 0 : int64_t{-1},
                       last = cells + size_t{ordinals[count - 1]} * kBlock](size_t lane) {
      own[lane] = last[lane] & mask;
    });
    for (size_t i = 0; i < count; ++i) {
      const auto left = static_cast<double>(lefts.hess[i] + missing.hess);
      for_lanes<kBlock>([&, cell = cells + size_t{ordinals[i]} * kBlock](size_t lane) {
        own[lane] += cell[lane];
      });
      for_lanes<kBlock>([&](size_t lane) {
        const double excess = small_to_double(own[lane]) * whole - in_all[lane] * left;
        squares[i][lane] += excess * excess;
      });
    }
  }
  int64_t best = 0;
  for (size_t i = 0; i < padded / kBinAlignment * kBinAlignment; ++i) {
    const double sum = (squares[i][0] + squares[i][1]) + (squares[i][2] + squares[i][3]);
    const double gain = gain_of(lanes, sum, lefts[i] + missing, total, regulariser);
    best = std::max(best, Cut::key(gain, static_cast<int64_t>(i)));
  }
  return Cut(best);
}

}  // namespace gradwood
