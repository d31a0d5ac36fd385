#include "grow/few_rows.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr int kSumBits = 30;
constexpr int kWeightSpread = 12;  // the lightest row must keep some bits
constexpr int64_t kMostLeastRows = 15;

float squared(int32_t value) { return static_cast<float>(value) * static_cast<float>(value); }

}  // namespace

FewRows::FewRows(const Bag& bag, bool has_classes) : bag_(bag), has_classes_(has_classes) {
  for (Order& order : orders_) std::iota(order.places.begin() + kMost, order.places.end(), 0);
}

bool FewRows::start(const Site& site, const Regulariser& regulariser) {
  draws_ = bag_.draws(node_ = site.node);
  word_ = SIZE_MAX;
  if (draws_.size() > kMost || regulariser.min_rows() > kMostLeastRows || !site.directions.empty())
    return false;
  return has_classes_ ? restate<true>(site, regulariser) : restate<false>(site, regulariser);
}

template <bool kHasClasses>
bool FewRows::restate(const Site& site, const Regulariser& regulariser) {
  const Span<const Draw> draws = draws_;
  const size_t last = draws.size() - 1;
  const int shift = bag_.shift();
  const int64_t least_rows = regulariser.min_rows();
  const int count_bits = bit_width(kMost * static_cast<uint64_t>(least_rows));
  const int dropped =
      std::max(0, bit_width(static_cast<uint64_t>(site.sums.hess)) + count_bits - kSumBits);
  const double mean = static_cast<double>(site.sums.grad) / static_cast<double>(site.sums.hess);

  std::array<double, kMost> residuals;
  double spread = 1;
  int64_t lightest = INT64_MAX;
  int32_t size = 0;
  int32_t total = 0;  // of the class in hand
  int64_t squares = 0;
  uint64_t ends = uint64_t{1} << last;
  rows_.fill(draws[0].row);
  for (size_t row = 0; row <= last; ++row) {
    const Sums sums = draws[row].sums.unpacked(shift);
    const auto weight = static_cast<int32_t>(sums.hess >> dropped);
    rows_[row] = draws[row].row;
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
  if (lightest < std::max(regulariser.min_hess(), site.sums.hess >> kWeightSpread)) return false;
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

void FewRows::read_flag(FeatureId id, Order& order) {
  const Flags& flags = bag_.flags();
  const size_t count = draws_.size();
  if (std::exchange(word_, flags.word_of(id)) != word_) {
    const uint64_t* const words = flags.words() + word_;
    const size_t width = flags.words_per_row();
    uint64_t varying = 0;
    for (size_t first = 0; first < count; first += kLanes) {
      for (size_t row = first; row < first + kLanes; ++row) {
        words_[row] = words[rows_[row] * width];
        varying |= words_[row] ^ words_[0];
      }
    }
    varying_ = varying;
  }
  const uint32_t bit = flags.bit_of(id);
  for (size_t first = 0; first < count; first += kLanes)
    for_lanes([&](size_t lane) {
      order.places[first + lane] = static_cast<int32_t>(words_[first + lane] >> bit & 1U);
    });
  order.feature = id;
  order.varies = (varying_ >> bit & 1U) != 0;
  order.is_short = true;
}

void FewRows::read(FeatureId id, Order& order) const {
  uint32_t in_any = 0;
  uint32_t in_all = UINT32_MAX;
  const auto copy = [&, count = draws_.size()](const auto& place_at) {
    for (size_t first = 0; first < count; first += kLanes) {
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const uint32_t place = place_at(first + lane);
        order.places[first + lane] = static_cast<int32_t>(place);
        in_any |= place;
        in_all &= place;
      }
    }
  };
  if (const Bag::Column column = bag_.column(id); !column.is_listed()) {
    copy([&](size_t row) { return column.place(rows_[row]); });
  } else {
    const size_t count = draws_.size();
    std::array<uint32_t, kMost> listed;
    std::fill_n(listed.begin(), count, bag_.absent_place(id));
    bag_.visit(id, node_, [&](const Draw& draw, uint32_t place) {
      listed[static_cast<size_t>(&draw - draws_.data())] = place;
    });
    copy([&](size_t row) { return listed[std::min(row, count - 1)]; });
  }
  order.feature = id;
  order.varies = in_any != in_all;
  order.is_short = in_any <= kLanes;
}

// Cuts are tried after the rows' own places, or after all of a feature's if one trial holds them.
// All the trials that an order may need are written, so that their number takes no branch.
size_t FewRows::list_trials(Span<const FeatureId> features) {
  for (size_t i = 0; i < features.size(); ++i) {
    const FeatureId id = features[i];
    bag_.flags().has(id) ? read_flag(id, orders_[2 * i]) : read(id, orders_[2 * i]);
  }
  const size_t vectors = ceil_div(draws_.size(), kLanes);
  size_t count = 0;
  const auto list = [&](const Order& order) {
    const size_t is_short = order.is_short ? 1 : 0;
    for (size_t i = 0; i < kMost / kLanes; ++i)
      trials_[count + i] = {&order, kMost * is_short + i * kLanes};
    count += (order.varies ? 1 : 0) * (vectors - is_short * (vectors - 1));
  };
  for (size_t i = 0; i < features.size(); ++i) {
    const Order& order = orders_[2 * i];
    list(order);
    const auto gap = static_cast<int32_t>(bag_.gap_place(order.feature));
    const int32_t* const places = order.places.data();
    if (gap < 0 || std::count(places, places + vectors * kLanes, gap) == 0) continue;
    Order& gaps_first = orders_[2 * i + 1] = order;
    std::replace(gaps_first.places.begin(), gaps_first.places.begin() + kMost, gap, -1);
    list(gaps_first);
  }
  std::fill_n(&trials_[count], kMostTogether - 1, Trial{orders_.data(), 0});
  return count;
}

// A side's score is the sum of the squares of its classes' amounts, over its weight. Ties go to the
// cut that was listed first.
template <bool kHasClasses>
FewRows::Winner FewRows::find_winner(size_t trials) const {
  constexpr size_t kTogether = kHasClasses ? kMostTogether : 2;  // as the registers allow
  struct Side {                                                  // the right one
    Lanes<int32_t> size;
    Lanes<int32_t> amount;  // of the class in hand
    Lanes<float> squares;
    Lanes<float> others_squares;
  };
  const int bits = count_bits_;
  Lanes<int32_t> scores{};  // the bits of floats
  Lanes<int32_t> winners{};
  for (size_t first = 0; first < trials; first += kTogether) {
    std::array<Side, kTogether> sides;
    const auto for_cuts = [&](const auto& step) {
#pragma GCC unroll 4
      for (size_t i = 0; i < kTogether; ++i)
        for_lanes([&](size_t lane) { step(first + i, sides[i], lane); });
    };
#pragma GCC unroll 4
    for (Side& side : sides) {
      side.size = side.amount = {};
      side.squares = side.others_squares = {};
    }
    size_t row = 0;
    for (uint64_t ends = class_ends_; ends != 0; ends &= ends - 1) {
      for (const size_t end = lowest_bit(ends); row <= end; ++row) {
        for_cuts(
            [&, amount = amounts_[row], size = sizes_[row]](size_t trial, Side& side, size_t lane) {
              const auto& places = trials_[trial].order->places;
              const int32_t is_right =
                  -static_cast<int32_t>(places[row] > places[trials_[trial].first + lane]);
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
      if constexpr (!kHasClasses) break;
    }
    for_cuts([&, all = size_, least = least_rows_](size_t trial, Side& side, size_t lane) {
      const int32_t size = side.size[lane];
      const int32_t mask = (1 << bits) - 1;
      const auto weight = static_cast<float>(size >> bits);
      const auto other = static_cast<float>((all - size) >> bits);
      const float score =
          (side.squares[lane] * other + side.others_squares[lane] * weight) / (weight * other);
      const int32_t key =
          bit_cast<int32_t>(score) &
          -static_cast<int32_t>(std::min(size & mask, (all - size) & mask) >= least);
      const int32_t wins = -static_cast<int32_t>(key > scores[lane]);
      winners[lane] =
          (winners[lane] & ~wins) | (static_cast<int32_t>(trial * kLanes + lane) & wins);
      scores[lane] = std::max(scores[lane], key);
    });
  }
  int32_t score = 0;
  for_lanes([&](size_t lane) { score = std::max(score, scores[lane]); });
  uint32_t cut = UINT32_MAX;
  for_lanes([&](size_t lane) {
    cut = std::min(
        cut, static_cast<uint32_t>(winners[lane] | -static_cast<int32_t>(scores[lane] < score)));
  });
  const auto [order, first] = trials_[cut / kLanes];
  return {bit_cast<float>(score), order, order->places[first + cut % kLanes]};
}

void FewRows::search(Span<const FeatureId> features, PlaceCut& best,
                     std::vector<uint32_t>& occupied) {
  const size_t trials = list_trials(features);
  if (trials == 0) return;
  const Winner winner = dispatch(
      [&](auto) { return has_classes_ ? find_winner<true>(trials) : find_winner<false>(trials); });
  const float rise = winner.score - unsplit_;
  const float rounding = 2e-6F * unsplit_ + 1e4F / static_cast<float>(size_ >> count_bits_);
  const double gain = static_cast<double>(rise) * per_score_;
  if (rise <= rounding || gain <= best.gain) return;
  best = cut_after(winner.last, *winner.order, occupied);
  best.gain = gain;
}

PlaceCut FewRows::cut_after(int32_t last, const Order& order,
                            std::vector<uint32_t>& occupied) const {
  const uint32_t gap_place = bag_.gap_place(order.feature);
  PackedSums below;
  PackedSums gaps;
  bool gaps_left = false;
  occupied.resize(draws_.size());
  for (size_t row = 0; row < draws_.size(); ++row) {
    const int32_t place = order.places[row];
    gaps_left |= place < 0;
    occupied[row] = std::min(static_cast<uint32_t>(place), gap_place);
    below = below + draws_[row].sums.only_if(int64_t{occupied[row]} <= last);
    gaps = gaps + draws_[row].sums.only_if(occupied[row] == gap_place);
  }
  return {0,
          order.feature,
          static_cast<uint32_t>(last),
          gaps_left,
          below.unpacked(bag_.shift()),
          gaps.unpacked(bag_.shift())};
}

}  // namespace gradwood
