#include "bagging/few_cuts.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace gradwood {

FewCuts::FewCuts(const Bag& bag) : bag_(bag) {
  for (Order& order : orders_)
    std::iota(order.ordinals.begin() + kMostRows, order.ordinals.end(), 0);
}

void FewCuts::start(NodeId node) {
  const Span<const Draw> draws = draws_ = bag_.draws(node_ = node);
  word_ = SIZE_MAX;
  for (size_t first = 0; first < draws.size(); first += kLanes) {
    for (size_t lane = 0; lane < kLanes; ++lane)
      rows_[first + lane] = draws[std::min(first + lane, draws.size() - 1)].row;
  }
}

void FewCuts::read_binary(FeatureId id, Order& order) {
  const BinaryFeatures& binaries = bag_.binaries();
  const size_t count = draws_.size();
  if (std::exchange(word_, binaries.word_of(id)) != word_) {
    const uint64_t* const words = binaries.words() + word_;
    const size_t width = binaries.words_per_row();
    uint64_t varying = 0;
    for (size_t first = 0; first < count; first += kLanes) {
      for (size_t row = first; row < first + kLanes; ++row) {
        words_[row] = words[rows_[row] * width];
        varying |= words_[row] ^ words_[0];
      }
    }
    varying_ = varying;
  }
  const uint32_t bit = binaries.bit_of(id);
  for (size_t first = 0; first < count; first += kLanes)
    for_lanes([&](size_t lane) {
      order.ordinals[first + lane] = static_cast<int32_t>(words_[first + lane] >> bit & 1U);
    });
  order.feature = id;
  order.varies = (varying_ >> bit & 1U) != 0;
  order.is_short = true;
}

void FewCuts::read(FeatureId id, Order& order) const {
  uint32_t in_any = 0;
  uint32_t in_all = UINT32_MAX;
  const auto copy = [&, count = draws_.size()](const auto& ordinal_at) {
    for (size_t first = 0; first < count; first += kLanes) {
      for (size_t lane = 0; lane < kLanes; ++lane) {
        const uint32_t ordinal = ordinal_at(first + lane);
        order.ordinals[first + lane] = static_cast<int32_t>(ordinal);
        in_any |= ordinal;
        in_all &= ordinal;
      }
    }
  };
  if (const Bag::Column column = bag_.column(id); !column.is_listed()) {
    copy([&](size_t row) { return column.ordinal(rows_[row]); });
  } else {
    const size_t count = draws_.size();
    std::array<uint32_t, kMostRows> listed;
    std::fill_n(listed.begin(), count, bag_.absent_ordinal(id));
    bag_.visit(id, node_, [&](const Draw& draw, uint32_t ordinal) {
      listed[static_cast<size_t>(&draw - draws_.data())] = ordinal;
    });
    copy([&](size_t row) { return listed[std::min(row, count - 1)]; });
  }
  order.feature = id;
  order.varies = in_any != in_all;
  order.is_short = in_any <= kLanes;
}

// Cuts are tried after the rows' own ordinals, or after all of a feature's if one trial holds them.
// All the trials that an order may need are written, so that their number takes no branch.
Span<const FewCuts::Trial> FewCuts::list(Span<const FeatureId> features) {
  for (size_t i = 0; i < features.size(); ++i) {
    const FeatureId id = features[i];
    bag_.binaries().has(id) ? read_binary(id, orders_[2 * i]) : read(id, orders_[2 * i]);
  }
  const size_t vectors = ceil_div(draws_.size(), kLanes);
  size_t count = 0;
  const auto add = [&](const Order& order) {
    const size_t is_short = order.is_short ? 1 : 0;
    for (size_t i = 0; i < kMostRows / kLanes; ++i)
      trials_[count + i] = {&order, kMostRows * is_short + i * kLanes};
    count += (order.varies ? 1 : 0) * (vectors - is_short * (vectors - 1));
  };
  for (size_t i = 0; i < features.size(); ++i) {
    const Order& order = orders_[2 * i];
    add(order);
    const auto missing = static_cast<int32_t>(bag_.missing_ordinal(order.feature));
    const int32_t* const ordinals = order.ordinals.data();
    if (missing < 0 || std::count(ordinals, ordinals + vectors * kLanes, missing) == 0) continue;
    Order& missing_first = orders_[2 * i + 1] = order;
    std::replace(missing_first.ordinals.begin(), missing_first.ordinals.begin() + kMostRows,
                 missing, -1);
    add(missing_first);
  }
  std::fill_n(&trials_[count], kSpareTrials, Trial{orders_.data(), 0});
  return {trials_.data(), count};
}

}  // namespace gradwood
