#include "grow/few_rows.h"

#include <algorithm>
#include <cmath>

#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr int kSumBits = 30;
constexpr int kWeightSpread = 12;  // the lightest row must keep some bits
constexpr int64_t kMostLeastRows = 15;

float squared(int32_t value) { return static_cast<float>(value) * static_cast<float>(value); }

}  // namespace

bool FewRows::start(const Site& site, const Regulariser& regulariser) {
  draws_ = bag_.draws(node_ = site.node);
  const int64_t least_rows = regulariser.min_rows();
  if (draws_.size() > kMost || least_rows > kMostLeastRows || !site.directions.empty())
    return false;
  least_rows_ = static_cast<int32_t>(least_rows);
  count_bits_ = bit_width(kMost * static_cast<uint64_t>(least_rows));
  const int dropped =
      std::max(0, bit_width(static_cast<uint64_t>(site.sums.hess)) + count_bits_ - kSumBits);
  int64_t lightest = INT64_MAX;
  size_ = 0;
  for (size_t row = 0; row < draws_.size(); ++row) {
    const Sums sums = draws_[row].sums.unpacked(bag_.shift());
    lightest = std::min(lightest, sums.hess);
    amounts_[row] = static_cast<int32_t>(sums.hess >> dropped);
    size_ += sizes_[row] =
        (amounts_[row] << count_bits_) + static_cast<int32_t>(std::min(sums.rows, least_rows));
  }
  if (lightest < std::max(regulariser.min_hess(), site.sums.hess >> kWeightSpread)) return false;

  const auto hess_unit = static_cast<double>(int64_t{1} << dropped);
  const double unit = has_classes_ ? hess_unit : restate_gradients(site.sums);
  per_score_ = unit * unit / (2 * hess_unit);
  add_up_classes();
  return true;
}

// Returns their unit.
double FewRows::restate_gradients(const Sums& total) {
  const double mean = static_cast<double>(total.grad) / static_cast<double>(total.hess);
  const auto residual = [&](const Draw& draw) {
    return static_cast<double>(draw.sums.grad) - mean * bag_.weight_of(draw);
  };
  double spread = 1;
  for (const Draw& draw : draws_) spread += std::abs(residual(draw));
  const double scale = 0x1p24 / spread;
  for (size_t row = 0; row < draws_.size(); ++row)
    amounts_[row] = static_cast<int32_t>(round_to_integer(residual(draws_[row]) * scale));
  return spread * 0x1p-24;
}

void FewRows::add_up_classes() {
  const size_t count = draws_.size();
  class_ends_ = 0;
  int32_t total = 0;
  int64_t squares = 0;
  for (size_t row = 0; row < count; ++row) {
    const size_t next = std::min(row + 1, count - 1);
    const auto is_end =
        static_cast<int32_t>(next == row) |
        static_cast<int32_t>(has_classes_ && draws_[next].label != draws_[row].label);
    totals_[row] = total += amounts_[row];
    class_ends_ |= static_cast<uint32_t>(is_end) << row;
    squares += int64_t{total} * total * is_end;
    total &= is_end - 1;
  }
  unsplit_ = static_cast<float>(squares) / static_cast<float>(size_ >> count_bits_);
}

void FewRows::add(FeatureId id, size_t to_come) {
  const FeatureLayout& feature = bag_.layout_of(id);
  const size_t lane = used_;
  const Draw* const first = draws_.data();
  uint32_t in_any = 0;
  uint32_t in_all = UINT32_MAX;
  uint32_t highest = 0;
  const auto note = [&](uint32_t place) {
    in_any |= place;
    in_all &= place;
    highest = std::max(highest, place);
  };
  if (feature.storage == Storage::kList) {
    for (size_t row = 0; row < draws_.size(); ++row)
      places_[row][lane] = static_cast<int32_t>(bag_.place_of(id, feature.absent_bin));
    bag_.visit(id, node_, [&](const Draw& draw, uint32_t place) {
      places_[static_cast<size_t>(&draw - first)][lane] = static_cast<int32_t>(place);
    });
    for (size_t row = 0; row < draws_.size(); ++row)
      note(static_cast<uint32_t>(places_[row][lane]));
  } else {
    Lanes<int32_t>* next = places_.data();
    bag_.visit(id, node_, [&](const Draw&, uint32_t place) {
      (*next++)[lane] = static_cast<int32_t>(place);
      note(place);
    });
  }
  features_[lane] = id;
  // Where lanes are not scarce, the next feature need not wait to learn its own.
  if (++used_ + to_come > kLanes && in_any == in_all) --used_;
  can_cut_ |= in_any != in_all;
  if (highest != bag_.gap_place(id) || in_any == in_all) return;
  for (size_t row = 0; row < draws_.size(); ++row) {
    const int32_t place = places_[row][lane];
    places_[row][used_] = place | -static_cast<int32_t>(place == static_cast<int32_t>(highest));
  }
  features_[used_++] = id;
}

// A side's score is the sum of the squares of its classes' amounts, over its weight.
FewRows::Winners FewRows::find_winners() const {
  return dispatch([this, count = draws_.size()](auto) {
    Winners best{};
    for (size_t last = 0; last < count; ++last) {
      Lanes<int32_t> amounts{};  // all these are of the left side of the cut after that row
      Lanes<int32_t> sizes{};
      Lanes<float> squares{};
      Lanes<float> others_squares{};
      size_t row = 0;
      for (uint32_t ends = class_ends_; ends != 0; ends &= ends - 1) {
        for (const size_t end = lowest_bit(ends); row <= end; ++row) {
          for_lanes([&, amount = amounts_[row], size = sizes_[row]](size_t lane) {
            const int32_t is_right =
                -static_cast<int32_t>(places_[row][lane] > places_[last][lane]);
            amounts[lane] += amount & ~is_right;
            sizes[lane] += size & ~is_right;
          });
        }
        for_lanes([&, total = totals_[row - 1]](size_t lane) {
          squares[lane] += squared(amounts[lane]);
          others_squares[lane] += squared(total - amounts[lane]);
          amounts[lane] = 0;
        });
      }
      for_lanes([&, all = size_, bits = count_bits_, least = least_rows_](size_t lane) {
        const int32_t size = sizes[lane];
        const int32_t mask = (1 << bits) - 1;
        const auto weight = static_cast<float>(size >> bits);
        const auto other = static_cast<float>((all - size) >> bits);
        const float score =
            (squares[lane] * other + others_squares[lane] * weight) / (weight * other);
        const int32_t key =
            bit_cast<int32_t>(score) &
            -static_cast<int32_t>(std::min(size & mask, (all - size) & mask) >= least);
        const int32_t wins = -static_cast<int32_t>(key > best.scores[lane]);
        best.rows[lane] = (best.rows[lane] & ~wins) | (static_cast<int32_t>(last) & wins);
        best.scores[lane] = std::max(best.scores[lane], key);
      });
    }
    return best;
  });
}

// Ties go to the feature that was added first.
void FewRows::search(PlaceCut& best, std::vector<uint32_t>& occupied) {
  const size_t used = std::exchange(used_, 0);
  if (!std::exchange(can_cut_, false)) return;
  const Winners winners = find_winners();
  int64_t key = 0;
  for (size_t lane = 0; lane < kLanes; ++lane) {
    const int64_t score = lane < used ? winners.scores[lane] : 0;
    key = std::max(key, score * int64_t{kLanes} + static_cast<int64_t>(kLanes - 1 - lane));
  }
  const size_t lane = kLanes - 1 - static_cast<size_t>(key) % kLanes;
  const float rise = bit_cast<float>(winners.scores[lane]) - unsplit_;
  const float rounding = 2e-6F * unsplit_ + 1e4F / static_cast<float>(size_ >> count_bits_);
  const double gain = static_cast<double>(rise) * per_score_;
  if (rise <= rounding || gain <= best.gain) return;
  best = cut_after(static_cast<size_t>(winners.rows[lane]), lane, occupied);
  best.gain = gain;
}

PlaceCut FewRows::cut_after(size_t last_row, size_t lane, std::vector<uint32_t>& occupied) const {
  const uint32_t gap_place = bag_.gap_place(features_[lane]);
  const int32_t last = places_[last_row][lane];
  PackedSums below;
  PackedSums gaps;
  bool gaps_left = false;
  occupied.resize(draws_.size());
  for (size_t row = 0; row < draws_.size(); ++row) {
    const int32_t place = places_[row][lane];
    gaps_left |= place < 0;
    occupied[row] = std::min(static_cast<uint32_t>(place), gap_place);
    below = below + draws_[row].sums.only_if(int64_t{occupied[row]} <= last);
    gaps = gaps + draws_[row].sums.only_if(occupied[row] == gap_place);
  }
  return {0,
          features_[lane],
          static_cast<uint32_t>(last),
          gaps_left,
          below.unpacked(bag_.shift()),
          gaps.unpacked(bag_.shift())};
}

}  // namespace gradwood
