#include "grow/two_rows.h"

#include <algorithm>

#include "grow/best_cut.h"

namespace gradwood {

double gain_of_two_rows(const Bag& bag, const Site& site, const Regulariser& regulariser,
                        bool has_classes) {
  const Sums a = bag.draws(site.node)[0].sums.unpacked(bag.shift());
  const Sums b = site.sums - a;
  if (has_classes) {
    const bool allowed =
        regulariser.allows_leaf(std::min(a.hess, b.hess), std::min(a.rows, b.rows));
    return allowed ? static_cast<double>(a.hess) * static_cast<double>(b.hess) /
                         static_cast<double>(site.sums.hess)
                   : 0;
  }
  const CutSearch search(regulariser, site);
  const double gain = search.gain_of(a, 0);
  return search.is_real(gain) ? gain : 0;
}

bool cut_two_rows(const Bag& bag, NodeId node, FeatureId id, PlaceCut& cut,
                  std::vector<uint32_t>& occupied) {
  const Draw* const draws = bag.draws(node).data();
  uint32_t first = 0;
  uint32_t second = 0;
  if (const Bag::Column& column = bag.column(id); !column.is_listed()) {
    first = column.place(draws[0].row);
    second = column.place(draws[1].row);
  } else {
    first = second = bag.absent_place(id);
    bag.visit(id, node,
              [&](const Draw& draw, uint32_t place) { (&draw == draws ? first : second) = place; });
  }
  if (first == second) return false;
  const size_t lower = second < first ? 1 : 0;
  const bool has_gap = std::max(first, second) == bag.gap_place(id);
  cut.feature = id;
  cut.last = std::min(first, second);
  cut.below = draws[lower].sums.unpacked(bag.shift());
  cut.gaps = draws[1 - lower].sums.only_if(has_gap).unpacked(bag.shift());
  occupied = {first, second};
  return true;
}

}  // namespace gradwood
