#include "grow/class_search.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "simd/portable.h"

namespace gradwood {

ClassSearch::ClassSearch(const BinnedTable& table, size_t classes)
    : layout_(table.layout()), ranks_(classes) {
  indices_.resize(layout_.most_bins());
  squares_.resize(round_up(indices_.size(), kBinAlignment));
}

void ClassSearch::start(const Bag& bag, NodeId node) {
  shift_ = bag.shift();
  const Span<const Draw> draws = bag.draws(node);
  ends_.clear();
  totals_.clear();
  for (size_t end = 0; end < draws.size();) {
    const uint32_t label = draws[end].label;
    int64_t total = 0;
    for (; end < draws.size() && draws[end].label == label; ++end)
      total += draws[end].sums.hess_and_rows;
    ranks_[label] = static_cast<uint32_t>(totals_.size());
    ends_.push_back(end);
    totals_.push_back(total >> shift_);
  }
  running_.resize(std::max(running_.size(), draws.size()));
}

void ClassSearch::add_up(const Bag& bag, FeatureId id, NodeId node, Span<const uint32_t> places) {
  const size_t padded = round_up(places.size(), kBinAlignment);
  for (uint32_t index = 0; index < places.size(); ++index) indices_[places[index]] = index;
  lefts_.assign(padded * totals_.size(), 0);
  bag.visit(id, node,
            [=, cells = lefts_.data(), ranks = ranks_.data(), indices = indices_.data(),
             shift = shift_](const Draw& draw, uint32_t place) {
              cells[ranks[draw.label] * padded + indices[place]] +=
                  draw.sums.hess_and_rows >> shift;
            });
  const FeatureLayout& feature = layout_.features[id];
  const uint32_t absent = bag.place_of(id, feature.absent_bin);
  const bool has_absent =
      feature.storage == Storage::kList && std::binary_search(places.begin(), places.end(), absent);
  for (size_t rank = 0; rank < totals_.size(); ++rank) {
    int64_t* const own = &lefts_[rank * padded];
    if (has_absent)
      own[indices_[absent]] += totals_[rank] - std::accumulate(own, own + padded, int64_t{0});
    std::partial_sum(own, own + padded, own);
  }
}

// A running sum is stored and never read back, so no row waits for the one before it.
PackedSums ClassSearch::add_up_two_places(const Bag& bag, FeatureId id, NodeId node) {
  int64_t sum = 0;
  int64_t* running = running_.data();
  bag.visit(id, node, [&](const Draw& draw, uint32_t place) {
    *running++ = sum += draw.sums.hess_and_rows & -int64_t{place};
  });
  return {0, sum};
}

double ClassSearch::gain_of_two_places(const Sums& left, const Sums& total,
                                       const Regulariser& regulariser) const {
  double squares = 0;
  int64_t before = 0;
  for (size_t rank = 0; rank < totals_.size(); ++rank) {
    const int64_t running = running_[ends_[rank] - 1] >> shift_;
    const int64_t own = totals_[rank] - (running - std::exchange(before, running));
    const double excess = static_cast<double>(own) * static_cast<double>(total.hess) -
                          static_cast<double>(totals_[rank]) * static_cast<double>(left.hess);
    squares += excess * excess;
  }
  return gain_of(Portable{}, squares, left, total, regulariser);
}

}  // namespace gradwood
