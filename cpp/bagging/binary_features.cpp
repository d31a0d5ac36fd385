#include "bagging/binary_features.h"

#include <algorithm>
#include <array>
#include <map>

namespace gradwood {

BinaryFeatures::BinaryFeatures(const BinnedTable& table) {
  const Layout& layout = table.layout();
  uint32_t count = 0;
  for (const FeatureLayout& feature : layout.features) {
    const bool is_binary =
        feature.storage == Storage::kBytes && feature.value_bins == 2 && !feature.has_missing;
    positions_.push_back(is_binary ? count++ : kNone);
  }
  if (count < kFewest) {
    std::fill(positions_.begin(), positions_.end(), kNone);
    return;
  }
  words_per_row_ = ceil_div(count, kWordBits);
  words_ = Buffer<uint64_t>(table.rows() * words_per_row_, 0);

  // The binary features that share a slot and a word are moved together.
  for (size_t slot = 0; slot < layout.slots.size(); ++slot) {
    std::map<size_t, std::array<uint64_t, kByteCodes>> bits_of_codes;
    for (const FeatureId id : layout.slots[slot].features) {
      if (!has(id)) continue;
      auto& bits = bits_of_codes[word_of(id)];
      for (uint32_t code = 0; code < kByteCodes; ++code)
        bits[code] |= mask_of(id) * (code / layout.features[id].place_value % 2);
    }
    const uint8_t* const codes = table.byte_column(slot);
    for (const auto& [word, bits] : bits_of_codes) {
      for (size_t row = 0; row < table.rows(); ++row)
        words_[row * words_per_row_ + word] |= bits[codes[row]];
    }
  }
}

}  // namespace gradwood
