#include "grow/sampling.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "simd/dispatch.h"
#include "simd/elementary.h"

namespace gradwood {

void sample_rows(size_t rows, double share, RandomKey round, const Workers& workers, Marks& marks) {
  constexpr size_t kBlockRows = 8192;
  if (share >= 1) return;
  marks.resize(rows);
  const std::vector<Range> all{{0, rows}};
  uint8_t* next = marks.data();
  for (const Range own : workers.peers().is_alone() ? all : workers.peers().own_rows) {
    workers.for_blocks(own.size(), kBlockRows, 1, [&](Range block, size_t) {
      dispatch(
          [block, share, out = next, first = own.begin, key = round.with(Purpose::kRows)](auto) {
            for (size_t row = block.begin; row < block.end; ++row)
              out[row] = key.with(first + row).chance(share) ? 1 : 0;
          });
    });
    next += own.size();
  }
}

void draw_rows(size_t rows, double mean, RandomKey round, Marks& counts) {
  std::array<int32_t, 12> at_most{};  // the last of 2^31 draws that gives each count or a lower one
  double chance = exponential(-mean);
  double so_far = 0;
  for (size_t count = 0; count < at_most.size(); ++count) {
    at_most[count] = static_cast<int32_t>(std::min(so_far += chance, 1.0) * INT32_MAX);
    chance *= mean / static_cast<double>(count + 1);
  }
  counts.resize(rows);
  dispatch([at_most, rows, key = round.with(Purpose::kRows), out = counts.data()](auto) {
    for (size_t row = 0; row < rows; ++row) {
      const auto uniform = static_cast<int32_t>(key.with(row).bits() >> 33U);
      int count = 0;
      for (const int32_t limit : at_most) count += uniform > limit ? 1 : 0;
      out[row] = static_cast<uint8_t>(count);
    }
  });
}

namespace {

// An exponential time at that rate, as a whole number of the same order. The earliest of such times
// are a weighted sample (Efraimidis and Spirakis, 2006).
uint64_t waiting_time(uint64_t bits, double rate) {
  const double uniform = static_cast<double>((bits >> 12U) * 2 + 1) * 0x1p-53;
  return bit_cast<uint64_t>(-logarithm(uniform) / std::max(rate, 1e-30));
}

}  // namespace

FeatureSampler::FeatureSampler(size_t features, const TreeParams& params, RandomKey tree,
                               const Marks& usable)
    : features_(features),
      params_(params),
      key_(tree),
      tree_(draw(usable, params.colsample_bytree, tree.with(Purpose::kTreeColumns))) {}

Marks FeatureSampler::of_node(size_t depth, RandomKey path, Marks allowed) {
  while (levels_.size() <= depth) {
    const RandomKey level = key_.with(Purpose::kLevelColumns).with(levels_.size());
    levels_.push_back(draw(tree_, params_.colsample_bylevel, level));
  }
  const Marks& level = levels_[depth];
  for (size_t id = 0; id < std::min(allowed.size(), level.size()); ++id) allowed[id] &= level[id];
  return draw(allowed.empty() ? level : allowed, params_.colsample_bynode,
              path.with(Purpose::kNodeColumns));
}

Marks FeatureSampler::draw(const Marks& from, double share, RandomKey key) {
  if (share >= 1) return from;
  draws_.clear();
  for (size_t id = 0; id < features_; ++id) {
    if (!from.empty() && from[id] == 0) continue;
    const uint64_t bits = key.with(id).bits();
    const std::vector<double>& weights = params_.feature_weights;
    draws_.emplace_back(weights.empty() ? bits : waiting_time(bits, weights.at(id)), id);
  }
  if (draws_.empty()) return from;
  const auto count = std::max(1L, std::lround(share * static_cast<double>(draws_.size())));
  std::nth_element(draws_.begin(), draws_.begin() + count - 1, draws_.end());
  Marks marks(features_);
  std::for_each(draws_.begin(), draws_.begin() + count,
                [&](const auto& drawn) { marks[drawn.second] = 1; });
  return marks;
}

}  // namespace gradwood
