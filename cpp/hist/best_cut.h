// The best place to cut a row of running sums in two.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "binning/layout.h"
#include "core/bits.h"
#include "grow/regulariser.h"
#include "grow/split_finder.h"
#include "hist/histogram.h"
#include "simd/portable.h"

namespace gradwood {

// A gain with its position in the low bits, so that one integer maximum finds both. Gains that
// agree to eight digits therefore tie, and the earliest wins.
class Cut {
 public:
  static constexpr int64_t kPositions = int64_t{1} << 24U;

  explicit Cut(int64_t key) : key_(key) {}
  static int64_t key(double gain, int64_t position) {
    return (bit_cast<int64_t>(gain) | (kPositions - 1)) - position;
  }

  double gain() const { return bit_cast<double>(key_ & -kPositions); }
  size_t position() const { return static_cast<size_t>(~key_ & (kPositions - 1)); }

 private:
  int64_t key_;
};

class CutSearch {
 public:
  CutSearch(const Regulariser& regulariser, const OpenLeaf& leaf)
      : regulariser_(regulariser.within(leaf.bounds)),
        total_(leaf.sums),
        unsplit_(regulariser_.score(static_cast<double>(total_.grad),
                                    static_cast<double>(total_.hess))) {}

  // Whether a gain is more than the error of computing it.
  bool is_real(double gain) const { return gain > 1e-13 * std::abs(unsplit_); }

  // The left side of a cut is its running sum plus `extra`. `count` includes the padding.
  template <class Lanes>
  Cut best(Lanes lanes, RunningSums sums, size_t count, Sums extra, int direction) const {
    return regulariser_.with_scores(
        direction, [&](auto scores) { return best(lanes, sums, count, extra, scores); });
  }

  // False only if no cut reaches `gain`, at a third of the cost of finding the best.
  //
  // No rule raises a score above what λ alone allows. With a = H_left + λ and A = H + 2λ, that is
  // G²/A + A·(G_left − a·G/A)² / (a·(A − a)), which can be compared without a division.
  template <class Lanes>
  bool may_reach(Lanes lanes, RunningSums sums, size_t count, Sums extra, double gain) const {
    const double lambda = regulariser_.lambda();
    const double whole = static_cast<double>(total_.hess) + 2 * lambda;
    // A − a loses its precision if a leaf may be far lighter than its parent.
    if (whole > 0x1p24 * (lambda + static_cast<double>(regulariser_.min_hess()))) return true;
    const double mean = static_cast<double>(total_.grad) / whole;
    const double wanted = 2 * gain + unsplit_;
    const double bar = (wanted - 1e-7 * (gain + std::abs(unsplit_))) / whole - mean * mean;
    int64_t signs = 0;
    for (size_t i = 0; i < count / kBinAlignment * kBinAlignment; ++i) {
      const double a = lanes.to_double(sums.hess[i] + extra.hess) + lambda;
      const double excess = lanes.to_double(sums.grad[i] + extra.grad) - a * mean;
      signs |= bit_cast<int64_t>(bar * a * (whole - a) - excess * excess);
    }
    return signs < 0;
  }

  // The gain of one left side, or 0 if it is not allowed or loses.
  double gain_of(const Sums& left, int direction) const {
    return regulariser_.with_scores(direction,
                                    [&](auto scores) { return gain_of(Portable{}, left, scores); });
  }

  // Adds that gain of each cut to its total.
  template <class Lanes>
  void add_gains(Lanes lanes, RunningSums sums, size_t count, Sums extra, int direction,
                 double* __restrict totals) const {
    regulariser_.with_scores(direction, [=, search = *this](auto scores) {
      for (size_t i = 0; i < count / kBinAlignment * kBinAlignment; ++i)
        totals[i] += search.gain_of(lanes, sums[i] + extra, scores);
    });
  }

  // Sets may_win[bin] unless no cut inside that bin can reach `gain`. Counts those that are set.
  //
  // Whatever the order of a bin's rows, the left side's gradient stays between the sums of the
  // bin's negative and positive gradients. The score is convex in the gradient and the hessian, so
  // over that box it is highest at a corner.
  template <class Lanes>
  size_t mark_promising(Lanes lanes, RunningSums sums, const int64_t* positive, size_t count,
                        Sums extra, double gain, int64_t* __restrict may_win) const {
    const double floor = 2 * gain + unsplit_ - 1e-12 * (2 * gain + std::abs(unsplit_));
    const Sums total = total_;
    const int64_t least = regulariser_.min_hess();
    return regulariser_.with_scores(0, [=](auto scores) {
      const auto corner = [=](int64_t grad, int64_t hess) {
        return scores(lanes.to_double(grad), lanes.to_double(hess),
                      lanes.to_double(total.grad - grad), lanes.to_double(total.hess - hess));
      };
      int64_t found = 0;
      for (size_t i = 0; i < count / kBinAlignment * kBinAlignment; ++i) {
        const auto before = [i](const int64_t* running) {
          return (running - 1)[i] & -static_cast<int64_t>(i > 0);
        };
        const int64_t rise = positive[i] - before(positive);
        const int64_t top = extra.grad + before(sums.grad) + rise;
        const int64_t bottom = extra.grad + sums.grad[i] - rise;
        const int64_t light = std::max(extra.hess + before(sums.hess), least);
        const int64_t heavy = std::min(extra.hess + sums.hess[i], total.hess - least);
        const double ceiling = std::max(std::max(corner(top, light), corner(bottom, light)),
                                        std::max(corner(top, heavy), corner(bottom, heavy)));
        may_win[i] |= static_cast<int64_t>(light <= heavy) & static_cast<int64_t>(ceiling >= floor);
        found += may_win[i];
      }
      return static_cast<size_t>(found);
    });
  }

 private:
  template <class Lanes, class Scores>
  double gain_of(Lanes lanes, const Sums& left, Scores scores) const {
    const Sums right = total_ - left;
    const double both = scores(lanes.to_double(left.grad), lanes.to_double(left.hess),
                               lanes.to_double(right.grad), lanes.to_double(right.hess));
    const bool allowed =
        regulariser_.allows_leaf(std::min(left.hess, right.hess), std::min(left.rows, right.rows));
    return bit_cast<double>(std::max<int64_t>(
        0, bit_cast<int64_t>((both - unsplit_) / 2) & -static_cast<int64_t>(allowed)));
  }

  template <class Lanes, class Scores>
  Cut best(Lanes lanes, RunningSums sums, size_t count, Sums extra, Scores scores) const {
    const CutSearch search = *this;
    int64_t best = 0;
    for (size_t i = 0; i < count / kBinAlignment * kBinAlignment; ++i)
      best = std::max(
          best, Cut::key(search.gain_of(lanes, sums[i] + extra, scores), static_cast<int64_t>(i)));
    return Cut(best);
  }

  Regulariser regulariser_;
  Sums total_;
  double unsplit_;
};

}  // namespace gradwood
