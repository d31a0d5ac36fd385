#include "grow/class_search.h"

#include <algorithm>

#include "simd/portable.h"

namespace gradwood {

ClassSearch::ClassSearch(const BinnedTable& table, size_t classes)
    : layout_(table.layout()), lanes_(classes) {
  for (const FeatureLayout& feature : layout_.features)
    indices_.resize(std::max<size_t>(indices_.size(), feature.bins()));
}

void ClassSearch::start(const Bag& bag, NodeId node) {
  constexpr uint32_t kNone = UINT32_MAX;
  totals_.clear();
  for (const Draw& draw : bag.draws(node)) lanes_[draw.label] = kNone;
  for (const Draw& draw : bag.draws(node)) {
    if (lanes_[draw.label] == kNone) {
      lanes_[draw.label] = static_cast<uint32_t>(totals_.size());
      totals_.push_back(0);
    }
    totals_[lanes_[draw.label]] += bag.weight_of(draw);
  }
}

void ClassSearch::add_up(const Bag& bag, FeatureId id, NodeId node, Span<const uint32_t> places) {
  const size_t lanes = totals_.size();
  for (uint32_t index = 0; index < places.size(); ++index) indices_[places[index]] = index;
  cells_.assign(places.size() * lanes, 0);
  bag.visit(id, node, [&, cells = cells_.data()](const Draw& draw, uint32_t place) {
    cells[indices_[place] * lanes + lanes_[draw.label]] += bag.weight_of(draw);
  });
  if (layout_.features[id].storage != Storage::kList) return;
  const uint32_t absent = bag.place_of(id, layout_.features[id].absent_bin);
  if (!std::binary_search(places.begin(), places.end(), absent)) return;
  for (size_t lane = 0; lane < lanes; ++lane) {
    double rest = totals_[lane];
    for (size_t index = 0; index < places.size(); ++index) rest -= cells_[index * lanes + lane];
    cells_[indices_[absent] * lanes + lane] += rest;
  }
}

Cut ClassSearch::best(RunningSums lefts, size_t count, bool gaps_left, const Sums& total,
                      const Regulariser& regulariser) {
  const size_t lanes = totals_.size();
  left_.assign(lanes, 0);
  if (gaps_left) std::copy_n(&cells_[cells_.size() - lanes], lanes, left_.begin());
  const auto whole = static_cast<double>(total.hess);
  int64_t best = 0;
  for (size_t index = 0; index + 1 < count; ++index) {
    const Sums left = lefts[index];
    const auto weight = static_cast<double>(left.hess);
    double squares = 0;
    for (size_t lane = 0; lane < lanes; ++lane) {
      left_[lane] += cells_[index * lanes + lane];
      const double excess = left_[lane] * whole - totals_[lane] * weight;
      squares += excess * excess;
    }
    best = std::max(best, gini_key(Portable{}, squares, left, total, regulariser, index));
  }
  return Cut(best);
}

}  // namespace gradwood
