#include "grow/few_rows.h"

#include "grow/class_search.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr size_t kLanes = kBinAlignment;

// Calls step(lane) in a loop that the compiler turns into vector instructions, as it would not once
// it had unrolled it.
template <class Step>
void for_lanes(const Step& step) {
#pragma GCC unroll 1
  for (size_t lane = 0; lane < kLanes; ++lane) step(lane);
}

}  // namespace

void FewRows::start(const Bag& bag, NodeId node, bool has_classes) {
  const Span<const Draw> draws = bag.draws(node);
  count_ = draws.size();
  shift_ = bag.shift();
  for (size_t row = 0; row < draws.size(); ++row) {
    grads_[row] = draws[row].sums.grad;
    hessians_[row] = draws[row].sums.hess_and_rows;
    by_class_[row] = uint64_t{draws[row].label} * 256 + row;
  }
  if (has_classes) std::sort(by_class_.data(), by_class_.data() + count_);
}

bool FewRows::read(const Bag& bag, const FeatureLayout& feature, FeatureId id, NodeId node) {
  const Draw* const first = bag.draws(node).data();
  if (feature.storage == Storage::kList) {
    places_.fill(bag.place_of(id, feature.absent_bin));
    bag.visit(id, node, [&](const Draw& draw, uint32_t place) {
      places_[static_cast<size_t>(&draw - first)] = place;
    });
    return !std::equal(&places_[1], places_.data() + count_, places_.data());
  }
  int64_t* next = places_.data();
  uint32_t in_any = 0;
  uint32_t in_all = UINT32_MAX;
  bag.visit(id, node, [&](const Draw&, uint32_t place) {
    *next++ = place;
    in_any |= place;
    in_all &= place;
  });
  return in_any != in_all;
}

void FewRows::write_cuts(RunningSums lefts) const {
  dispatch([this, lefts, count = count_, shift = shift_](auto) {
    for (size_t first = 0; first < count; first += kLanes) {
      std::array<int64_t, kLanes> grads{};
      std::array<int64_t, kLanes> hessians{};
      for (size_t row = 0; row < count; ++row) {
        for_lanes(
            [&, place = places_[row], grad = grads_[row], hess = hessians_[row]](size_t lane) {
              const int64_t is_left = -static_cast<int64_t>(place <= places_[first + lane]);
              grads[lane] += grad & is_left;
              hessians[lane] += hess & is_left;
            });
      }
      for_lanes([&](size_t lane) { lefts.grad[first + lane] = grads[lane]; });
      for_lanes([&](size_t lane) { lefts.hess[first + lane] = hessians[lane] >> shift; });
      for_lanes([&](size_t lane) { lefts.rows[first + lane] = low_bits(hessians[lane], shift); });
    }
  });
}

Cut FewRows::best_for_classes(RunningSums lefts, int64_t first, const Sums& total,
                              const Regulariser& regulariser) {
  if (first >= 0) std::replace(places_.data(), places_.data() + count_, first, int64_t{-1});
  const auto whole = static_cast<double>(total.hess);
  return dispatch([&, count = count_](auto lanes) {
    int64_t best = 0;
    for (size_t block = 0; block < count; block += kLanes) {
      std::array<double, kLanes> squares{};
      for (size_t next = 0; next < count;) {
        std::array<int64_t, kLanes> of_class{};
        int64_t in_all = 0;
        for (const uint64_t label = by_class_[next] / 256;
             next < count && by_class_[next] / 256 == label; ++next) {
          const size_t row = by_class_[next] % 256;
          const int64_t weight = hessians_[row] >> shift_;
          in_all += weight;
          for_lanes([&, place = places_[row]](size_t lane) {
            of_class[lane] += weight & -static_cast<int64_t>(place <= places_[block + lane]);
          });
        }
        for_lanes([&](size_t lane) {
          const double excess =
              lanes.to_double(of_class[lane]) * whole -
              static_cast<double>(in_all) * lanes.to_double(lefts.hess[block + lane]);
          squares[lane] += excess * excess;
        });
      }
      for_lanes([&](size_t lane) {
        const int64_t key =
            gini_key(lanes, squares[lane], lefts[block + lane], total, regulariser, block + lane);
        best = std::max(best, key & -static_cast<int64_t>(block + lane < count));
      });
    }
    return Cut(best);
  });
}

Sums FewRows::at(uint32_t place) const {
  PackedSums sums;
  for (size_t row = 0; row < count_; ++row) {
    const int64_t is_there = -static_cast<int64_t>(places_[row] == place);
    sums = sums + PackedSums{grads_[row] & is_there, hessians_[row] & is_there};
  }
  return sums.unpacked(shift_);
}

}  // namespace gradwood
