#include "bagging/few_rows.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr int kSumBits = 30;
constexpr int kWeightSpread = 12;  // the lightest row must keep some bits
constexpr int64_t kMostLeastRows = 15;

float squared(int32_t value) { return static_cast<float>(value) * static_cast<float>(value); }
int32_t mask_if(bool holds) { return -static_cast<int32_t>(holds); }

}  // namespace

bool FewRows::start(const OpenLeaf& leaf, const Regulariser& regulariser) {
  draws_ = bag_.draws(leaf.node);
  if (draws_.size() > kMost || regulariser.min_rows() > kMostLeastRows || !leaf.directions.empty())
    return false;
  cuts_.start(leaf.node);
  return has_classes_ ? encode<true>(leaf, regulariser) : encode<false>(leaf, regulariser);
}

template <bool kHasClasses>
bool FewRows::encode(const OpenLeaf& leaf, const Regulariser& regulariser) {
  const Span<const Draw> draws = draws_;
  const size_t last = draws.size() - 1;
  const int shift = bag_.shift();
  const int64_t least_rows = regulariser.min_rows();
  const int count_bits = bit_width(kMost * static_cast<uint64_t>(least_rows));
  const int dropped =
      std::max(0, bit_width(static_cast<uint64_t>(leaf.sums.hess)) + count_bits - kSumBits);
  const double mean = static_cast<double>(leaf.sums.grad) / static_cast<double>(leaf.sums.hess);

  std::array<double, kMost> residuals;
  double spread = 1;
  int64_t lightest = INT64_MAX;
  int32_t size = 0;
  int32_t total = 0;  // of the class in hand
  int64_t squares = 0;
  uint64_t ends = uint64_t{1} << last;
  for (size_t row = 0; row <= last; ++row) {
    const Sums sums = draws[row].sums.unpacked(shift);
    const auto weight = static_cast<int32_t>(sums.hess >> dropped);
    size += sizes_[row] =
        (weight << count_bits) + static_cast<int32_t>(std::min(sums.rows, least_rows));
    lightest = std::min(lightest, sums.hess);
    if constexpr (kHasClasses) {
      const auto is_end =
          static_cast<int32_t>(draws[std::min(row + 1, last)].label != draws[row].label);
      ends |= static_cast<uint64_t>(is_end) << row;
      totals_[row] = total += weight;
      squares += int64_t{total} * (total & -is_end);
      total &= is_end - 1;
    } else {
      residuals[row] = static_cast<double>(sums.grad) - mean * static_cast<double>(sums.hess);
      spread += std::abs(residuals[row]);
    }
  }
  if (lightest < std::max(regulariser.min_hess(), leaf.sums.hess >> kWeightSpread)) return false;
  if constexpr (!kHasClasses) {
    const double scale = 0x1p24 / spread;
    for (size_t row = 0; row <= last; ++row)
      total += amounts_[row] = static_cast<int32_t>(round_to_integer(residuals[row] * scale));
    totals_[last] = total;
  }

  class_ends_ = ends;
  count_bits_ = count_bits;
  least_rows_ = static_cast<int32_t>(least_rows);
  size_ = size;
  unsplit_ =
      static_cast<float>(squares + int64_t{total} * total) / static_cast<float>(size >> count_bits);
  const auto hess_unit = static_cast<double>(int64_t{1} << dropped);
  const double unit = kHasClasses ? hess_unit : spread * 0x1p-24;
  per_score_ = unit * unit / (2 * hess_unit);
  return true;
}

// Calls use(trial, lane, score) for each cut of several trials. A side's score is the sum of the
// squares of its classes' amounts, over its weight. It comes as the bits of a float, or as 0 for a
// cut that is not allowed.
template <bool kHasClasses, size_t kTrials, class Use>
void FewRows::score_cuts(const Trial* trials, const Use& use) const {
  struct Side {  // the right one
    Lanes<int32_t> size;
    Lanes<int32_t> amount;  // of the class in hand
    Lanes<float> squares;
    Lanes<float> others_squares;
  };
  std::array<Side, kTrials> sides;
  const auto for_cuts = [&](const auto& step) {
#pragma GCC unroll 4
    for (size_t i = 0; i < kTrials; ++i) for_lanes([&](size_t lane) { step(i, sides[i], lane); });
  };
#pragma GCC unroll 4
  for (Side& side : sides) {  // all at once would take a slow string instruction
    side.size = side.amount = {};
    side.squares = side.others_squares = {};
  }
  const int bits = count_bits_;
  size_t row = 0;
  for (uint64_t ends = class_ends_; ends != 0; ends = kHasClasses ? ends & (ends - 1) : 0) {
    for (const size_t end = lowest_bit(ends); row <= end; ++row) {
      for_cuts([&, amount = amounts_[row], size = sizes_[row]](size_t i, Side& side, size_t lane) {
        const auto& ordinals = trials[i].order->ordinals;
        const int32_t is_right = mask_if(ordinals[row] > ordinals[trials[i].first + lane]);
        side.amount[lane] += (kHasClasses ? size : amount) & is_right;
        if constexpr (!kHasClasses) side.size[lane] += size & is_right;
      });
    }
    for_cuts([&, total = totals_[row - 1]](size_t, Side& side, size_t lane) {
      int32_t amount = std::exchange(side.amount[lane], 0);
      if constexpr (kHasClasses) {
        side.size[lane] += amount;
        amount >>= bits;
      }
      side.squares[lane] += squared(amount);
      side.others_squares[lane] += squared(total - amount);
    });
  }
  for_cuts([&, all = size_, least = least_rows_](size_t i, Side& side, size_t lane) {
    const int32_t size = side.size[lane];
    const int32_t mask = (1 << bits) - 1;
    const auto weight = static_cast<float>(size >> bits);
    const auto other = static_cast<float>((all - size) >> bits);
    const float score =
        (side.squares[lane] * other + side.others_squares[lane] * weight) / (weight * other);
    const int32_t rows = std::min(size & mask, (all - size) & mask);
    use(i, lane, bit_cast<int32_t>(score) & mask_if(rows >= least));
  });
}

// Ties go to the cut that was listed first.
template <bool kHasClasses>
FewRows::Winner FewRows::find_winner(Span<const Trial> trials) const {
  constexpr size_t kTogether = kHasClasses ? 4 : 2;  // as the registers allow
  static_assert(kTogether <= 1 + FewCuts::kSpareTrials);
  Lanes<int32_t> scores{};
  Lanes<int32_t> cuts{};
  for (size_t first = 0; first < trials.size(); first += kTogether) {
    score_cuts<kHasClasses, kTogether>(&trials[first], [&](size_t i, size_t lane, int32_t score) {
      const int32_t wins = mask_if(score > scores[lane]);
      cuts[lane] =
          (cuts[lane] & ~wins) | (static_cast<int32_t>((first + i) * kLanes + lane) & wins);
      scores[lane] = std::max(scores[lane], score);
    });
  }
  int32_t score = 0;
  for_lanes([&](size_t lane) { score = std::max(score, scores[lane]); });
  uint32_t cut = UINT32_MAX;
  for_lanes([&](size_t lane) {
    cut = std::min(cut, static_cast<uint32_t>(cuts[lane] | mask_if(scores[lane] < score)));
  });
  const auto [order, first] = trials[cut / kLanes];
  return {bit_cast<float>(score), order, order->ordinals[first + cut % kLanes]};
}

void FewRows::search(Span<const FeatureId> features, OrdinalCut& best,
                     std::vector<uint32_t>& occupied) {
  const Span<const Trial> trials = cuts_.list(features);
  if (trials.empty()) return;
  const Winner winner = dispatch(
      [&](auto) { return has_classes_ ? find_winner<true>(trials) : find_winner<false>(trials); });
  const float rise = winner.score - unsplit_;
  const float rounding = 2e-6F * unsplit_ + 1e4F / static_cast<float>(size_ >> count_bits_);
  const double gain = static_cast<double>(rise) * per_score_;
  if (rise <= rounding || gain <= best.gain) return;
  best = cut_after(winner.last, *winner.order, occupied);
  best.gain = gain;
}

OrdinalCut FewRows::cut_after(int32_t last, const Order& order,
                              std::vector<uint32_t>& occupied) const {
  const uint32_t missing_ordinal = bag_.missing_ordinal(order.feature);
  PackedSums below;
  PackedSums missing;
  bool missing_left = false;
  occupied.resize(draws_.size());
  for (size_t row = 0; row < draws_.size(); ++row) {
    const int32_t ordinal = order.ordinals[row];
    missing_left |= ordinal < 0;
    occupied[row] = std::min(static_cast<uint32_t>(ordinal), missing_ordinal);
    below = below + draws_[row].sums.only_if(int64_t{occupied[row]} <= last);
    missing = missing + draws_[row].sums.only_if(occupied[row] == missing_ordinal);
  }
  return {0,
          order.feature,
          static_cast<uint32_t>(last),
          missing_left,
          below.unpacked(bag_.shift()),
          missing.unpacked(bag_.shift())};
}

}  // namespace gradwood
