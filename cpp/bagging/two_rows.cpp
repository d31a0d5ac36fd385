#include "bagging/two_rows.h"

#include <algorithm>

#include "hist/best_cut.h"

namespace gradwood {

double gain_of_two_rows(const Bag& bag, const OpenLeaf& leaf, const Regulariser& regulariser,
                        bool has_classes) {
  const Sums a = bag.draws(leaf.node)[0].sums.unpacked(bag.shift());
  const Sums b = leaf.sums - a;
  if (has_classes) {
    const bool allowed =
        regulariser.allows_leaf(std::min(a.hess, b.hess), std::min(a.rows, b.rows));
    return allowed ? static_cast<double>(a.hess) * static_cast<double>(b.hess) /
                         static_cast<double>(leaf.sums.hess)
                   : 0;
  }
  const CutSearch search(regulariser, leaf);
  const double gain = search.gain_of(a, 0);
  return search.is_real(gain) ? gain : 0;
}

bool cut_two_rows(const Bag& bag, NodeId node, FeatureId id, OrdinalCut& cut,
                  std::vector<uint32_t>& occupied) {
  const Draw* const draws = bag.draws(node).data();
  uint32_t first = 0;
  uint32_t second = 0;
  if (const Bag::Column& column = bag.column(id); !column.is_listed()) {
    first = column.ordinal(draws[0].row);
    second = column.ordinal(draws[1].row);
  } else {
    first = second = bag.absent_ordinal(id);
    bag.visit(id, node, [&](const Draw& draw, uint32_t ordinal) {
      (&draw == draws ? first : second) = ordinal;
    });
  }
  if (first == second) return false;
  const size_t lower = second < first ? 1 : 0;
  const bool has_missing = std::max(first, second) == bag.missing_ordinal(id);
  cut.feature = id;
  cut.last = std::min(first, second);
  cut.below = draws[lower].sums.unpacked(bag.shift());
  cut.missing = draws[1 - lower].sums.only_if(has_missing).unpacked(bag.shift());
  occupied = {first, second};
  return true;
}

}  // namespace gradwood
