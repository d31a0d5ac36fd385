// The features of two bins and no missing values, such as indicators, as bits. A row's lie
// together, so that one read serves several features.
#pragma once

#include <cstdint>
#include <vector>

#include "binning/binned_table.h"
#include "core/buffer.h"

namespace gradwood {

class BinaryFeatures {
 public:
  static constexpr uint32_t kWordBits = 64;

  // Listed features are left out, and all are if too few remain to gain by it.
  explicit BinaryFeatures(const BinnedTable& table);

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
