// The best cut for more than two classes: the one that removes the most squared error from all the
// classes' indicators, which is Gini's criterion.
#pragma once

#include <algorithm>
#include <vector>

#include "grow/bag.h"
#include "grow/best_cut.h"

namespace gradwood {

class ClassSearch {
 public:
  ClassSearch(const BinnedTable& table, size_t classes);

  // Numbers the classes that the node has, so that small nodes pay for no others.
  void start(const Bag& bag, NodeId node);

  // Adds up the classes at each of a feature's occupied places.
  void add_up(const Bag& bag, FeatureId id, NodeId node, Span<const uint32_t> places);

  // `lefts` has the padded running sums of those places. `gaps` are the last one's, if they go
  // left.
  template <class Lanes>
  Cut best(Lanes lanes, RunningSums lefts, size_t count, const Sums& gaps, const Sums& total,
           const Regulariser& regulariser);

  // The same two steps for a feature of two places. The first returns the sums of place 1.
  PackedSums add_up_two_places(const Bag& bag, FeatureId id, NodeId node);
  double gain_of_two_places(const Sums& left, const Sums& total,
                            const Regulariser& regulariser) const;

 private:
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

  const Layout& layout_;
  int shift_ = 0;
  std::vector<size_t> ends_;       // of the node's classes, among its rows
  std::vector<int64_t> totals_;    // their weights
  std::vector<uint32_t> ranks_;    // of each class among those
  std::vector<int64_t> running_;   // a running sum at each row
  std::vector<uint32_t> indices_;  // of each place among the occupied ones
  std::vector<int64_t> lefts_;     // for each rank, the running weight over the occupied places
  std::vector<double> squares_;    // for each cut
};

template <class Lanes>
Cut ClassSearch::best(Lanes lanes, RunningSums lefts, size_t count, const Sums& gaps,
                      const Sums& total, const Regulariser& regulariser) {
  const size_t padded = round_up(count, kBinAlignment);
  const double whole = lanes.to_double(total.hess);
  double* const squares = squares_.data();
  std::fill_n(squares, padded, 0);
  for (size_t rank = 0; rank < totals_.size(); ++rank) {
    const int64_t* const own = &lefts_[rank * padded];
    const int64_t own_gaps = gaps.empty() ? 0 : own[count - 1] - own[count - 2];
    const double in_all = lanes.to_double(totals_[rank]);
    for (size_t i = 0; i < padded / kBinAlignment * kBinAlignment; ++i) {
      const double excess = lanes.to_double(own[i] + own_gaps) * whole -
                            in_all * lanes.to_double(lefts.hess[i] + gaps.hess);
      squares[i] += excess * excess;
    }
  }
  int64_t best = 0;
  for (size_t i = 0; i < padded / kBinAlignment * kBinAlignment; ++i) {
    const double gain = gain_of(lanes, squares[i], lefts[i] + gaps, total, regulariser);
    best = std::max(best, Cut::key(gain, static_cast<int64_t>(i)));
  }
  return Cut(best);
}

}  // namespace gradwood
