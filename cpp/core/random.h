// Randomness without a stream: a draw is a hash of what it is for, so it depends neither on which
// thread asks nor on what was drawn before, and a resumed run draws what an unbroken one would.
#pragma once

#include <cstdint>
#include <utility>

#include "core/index.h"
#include "core/span.h"

namespace gradwood {

// What a draw is for. The values enter the hashes, and so the models: add at the end.
enum class Purpose : uint8_t {
  kCutSample,
  kRows,
  kTreeColumns,
  kLevelColumns,
  kNodeColumns,
  kHoldout,
  kShuffle,
  kCategoryRanks,
  kCuts,
  kEffectFolds,
  kParallelTree,
  kMember,
  kClassRows,
  kSketch,
  kGatheredRows,
  kResidualForest
};

class RandomKey {
 public:
  explicit RandomKey(uint64_t seed) : state_(mix(seed)) {}

  // A key for one case of this one: a round, a node, a row.
  RandomKey with(uint64_t index) const { return RandomKey(state_ + index * kGoldenRatio); }
  RandomKey with(Purpose purpose) const { return with(~static_cast<uint64_t>(purpose)); }

  uint64_t bits() const { return state_; }

  // From 0 up to, but not including, 1.
  double uniform() const { return static_cast<double>(state_ >> 11U) * 0x1p-53; }

  // Below `count`, which must fit 32 bits.
  size_t below(size_t count) const { return (state_ >> 32U) * count >> 32U; }

  // True for the given share of all keys.
  bool chance(double share) const {
    return static_cast<int64_t>(state_ >> 11U) < static_cast<int64_t>(share * 0x1p53);
  }

 private:
  static constexpr uint64_t kGoldenRatio = 0x9E3779B97F4A7C15;

  // The output function of SplitMix64 (Steele, Lea and Flood 2014).
  static uint64_t mix(uint64_t x) {
    x += kGoldenRatio;
    x = (x ^ (x >> 30U)) * 0xBF58476D1CE4E5B9;
    x = (x ^ (x >> 27U)) * 0x94D049BB133111EB;
    return x ^ (x >> 31U);
  }

  uint64_t state_;
};

// The rows in a random order that depends only on the seed and the epoch.
inline void shuffle_rows(uint64_t seed, uint64_t epoch, Span<RowId> order) {
  const RandomKey key = RandomKey(seed).with(Purpose::kShuffle).with(epoch);
  for (RowId row = 0; row < order.size(); ++row) {
    const size_t other = key.with(row).below(size_t{row} + 1);
    order[row] = row;
    std::swap(order[row], order[other]);
  }
}

}  // namespace gradwood
