#include "bagging/class_search.h"

#include <algorithm>
#include <utility>

#include "simd/dispatch.h"

namespace gradwood {
namespace {

// AVX2 can shift only unsigned words.
int64_t weight_in(int64_t hess_and_rows, int shift) {
  return static_cast<int64_t>(static_cast<uint64_t>(hess_and_rows) >> shift);
}

}  // namespace

ClassSearch::ClassSearch(const BinnedTable& table, size_t classes)
    : bins_(table.layout().most_bins()),
      labels_(classes + 1),
      totals_(ceil_div(classes, kBlock)),
      homes_(classes),
      so_far_(classes),
      cells_(totals_.size() * bins_ * kBlock, 0),
      squares_(round_up(bins_, kBinAlignment)) {}

void ClassSearch::start(const Bag& bag, NodeId node) {
  const int shift = shift_ = bag.shift();
  const Span<const Draw> draws = bag.draws(node);
  std::fill_n(totals_.begin(), blocks(), Block{});
  size_t count = 0;
  uint32_t label = UINT32_MAX;
  int64_t sum = 0;
  for (const Draw& draw : draws) {  // with no branch where a class ends
    labels_[count] = draw.label;
    count += std::exchange(label, draw.label) != draw.label ? 1U : 0U;
    so_far_[label][0] = sum += draw.sums.hess_and_rows >> shift;
  }
  count_ = count;
  sum = 0;
  for (uint32_t rank = 0; rank < count; ++rank) {
    homes_[labels_[rank]] = &cells_[rank / kBlock * bins_ * kBlock + rank % kBlock];
    const int64_t after = so_far_[labels_[rank]][0];
    totals_[rank / kBlock][rank % kBlock] = static_cast<double>(after - std::exchange(sum, after));
  }
}

void ClassSearch::put_rest_at(uint32_t ordinal, Span<const uint32_t> ordinals) {
  for (size_t rank = 0; rank < count_; ++rank) {
    int64_t* const home = homes_[labels_[rank]];
    auto rest = static_cast<int64_t>(totals_[rank / kBlock][rank % kBlock]);
    for (const size_t other : ordinals) rest -= home[other * kBlock];
    home[size_t{ordinal} * kBlock] += rest;
  }
}

void ClassSearch::clear(Span<const uint32_t> ordinals) {
  for (size_t block = 0; block < blocks(); ++block) {
    int64_t* const cells = &cells_[block * bins_ * kBlock];
    for (const size_t ordinal : ordinals) std::fill_n(cells + ordinal * kBlock, kBlock, 0);
  }
}

BinarySums ClassSearch::add_up(const BinaryFeatures& binaries, const OfBinaries<FeatureId>& ids,
                               Span<const Draw> draws) {
  return add_up_binaries<false>(
      binaries, ids, draws,
      [so_far = so_far_.data(), shift = shift_](const Draw& draw, const OfBinaries<int64_t>& sums) {
        for_lanes<kBinariesTogether>([&, weights = so_far[draw.label].data()](size_t lane) {
          weights[lane] = weight_in(sums[lane], shift);
        });
      });
}

OfBinaries<double> ClassSearch::gains_of_binaries(const BinarySums& sums, const Sums& total,
                                                  const Regulariser& regulariser) const {
  return dispatch([&, shift = shift_, whole = static_cast<double>(total.hess)](auto lanes) {
    OfBinaries<double> squares{};
    OfBinaries<int64_t> before{};
    for (size_t rank = 0; rank < count_; ++rank) {
      for_lanes<kBinariesTogether>([&, after = so_far_[labels_[rank]].data(),
                                    in_all = totals_[rank / kBlock][rank % kBlock]](size_t lane) {
        const double own = small_to_double(after[lane] - std::exchange(before[lane], after[lane]));
        const double excess =
            own * whole - in_all * small_to_double(weight_in(sums.hess_and_rows[lane], shift));
        squares[lane] += excess * excess;
      });
    }
    OfBinaries<double> gains;
    for_lanes<kBinariesTogether>([&](size_t lane) {
      const Sums set = PackedSums{0, sums.hess_and_rows[lane]}.unpacked(shift);
      gains[lane] = gain_of(lanes, squares[lane], set, total, regulariser);
    });
    return gains;
  });
}

}  // namespace gradwood
