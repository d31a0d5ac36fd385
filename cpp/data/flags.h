// The features of two bins and no gaps, such as indicators, as bits. A row's lie together, so that
// one read serves several features.
#pragma once

#include <cstdint>
#include <vector>

#include "core/buffer.h"
#include "data/binned_table.h"

namespace gradwood {

class Flags {
 public:
  static constexpr uint32_t kWordBits = 64;

  // Listed features are left out, and all are if too few remain to gain by it.
  explicit Flags(const BinnedTable& table);

  bool has(FeatureId id) const { return positions_[id] != kNone; }
  size_t word_of(FeatureId id) const { return positions_[id] / kWordBits; }
  uint32_t bit_of(FeatureId id) const { return positions_[id] % kWordBits; }
  uint64_t mask_of(FeatureId id) const { return uint64_t{1} << bit_of(id); }

  size_t words_per_row() const { return words_per_row_; }
  const uint64_t* words() const { return words_.data(); }

 private:
  static constexpr uint32_t kFewest = 3;
  static constexpr uint32_t kNone = UINT32_MAX;

  std::vector<uint32_t> positions_;  // of each feature among a row's bits
  size_t words_per_row_ = 0;
  Buffer<uint64_t> words_;
};

}  // namespace gradwood
