// The best cut for more than two classes: the one that removes the most squared error from all the
// classes' indicators, which is Gini's criterion.
#pragma once

#include <vector>

#include "grow/bag.h"
#include "grow/best_cut.h"

namespace gradwood {

// A cut's key, or 0 if it is not allowed. `squares` adds up, over the classes, the square of the
// class's weight on the left times the node's, less the class's in the node times the left's.
template <class Lanes>
int64_t gini_key(Lanes lanes, double squares, const Sums& left, const Sums& total,
                 const Regulariser& regulariser, size_t position) {
  const Sums right = total - left;
  const double gain = squares / (2 * lanes.to_double(total.hess) * lanes.to_double(left.hess) *
                                 lanes.to_double(right.hess));
  const bool allowed =
      regulariser.allows_leaf(std::min(left.hess, right.hess), std::min(left.rows, right.rows));
  return Cut::key(gain, static_cast<int64_t>(position)) & -static_cast<int64_t>(allowed);
}

class ClassSearch {
 public:
  ClassSearch(const BinnedTable& table, size_t classes);

  // Numbers the classes that the node has, so that small nodes pay for no others.
  void start(const Bag& bag, NodeId node);

  // Adds up the classes at each of a feature's occupied places.
  void add_up(const Bag& bag, FeatureId id, NodeId node, Span<const uint32_t> places);

  // `lefts` has the running sums of those places. With `gaps_left`, the last place comes first.
  Cut best(RunningSums lefts, size_t count, bool gaps_left, const Sums& total,
           const Regulariser& regulariser);

 private:
  const Layout& layout_;
  std::vector<uint32_t> lanes_;    // of each class
  std::vector<uint32_t> indices_;  // of each place among the occupied ones
  std::vector<double> totals_;     // for each lane
  std::vector<double> cells_;      // for each occupied place and lane
  std::vector<double> left_;
};

}  // namespace gradwood
