#include "derive/text.h"

#include <algorithm>
#include <bitset>
#include <cmath>
#include <limits>
#include <utility>

#include "simd/dispatch.h"

namespace gradwood {

NgramIndex::NgramIndex(Span<const uint32_t> ngrams) : blocks_(size_t{1} << (kNgramBits - 5)) {
  for (auto position = static_cast<uint32_t>(ngrams.size()); position-- > 0;) {
    Block& block = blocks_[ngrams[position] / 32];
    block = {block.is_known | 1U << (ngrams[position] % 32), position};
  }
}

size_t NgramIndex::find(Span<const uint32_t> hashes, uint32_t* positions) const {
  return dispatch([&](auto) {
    size_t count = 0;
    for (const uint32_t hash : hashes) {
      const auto [is_known, first] = blocks_[hash / 32];
      const std::bitset<32> lower(is_known & ((1U << (hash % 32)) - 1));
      positions[count] = first + static_cast<uint32_t>(lower.count());
      count += is_known >> (hash % 32) & 1U;
    }
    return count;
  });
}

TextFeatures::TextFeatures(TextModel unchecked)
    : model_(std::move(unchecked)), index_((validate(model_), model_.ngrams)) {
  NgramReader reader;
  for (const std::string& word : model_.words) {
    const Span<const uint32_t> hashes = reader.read(word);
    word_hashes_.push_back(hashes.empty() ? 0 : hashes[0]);
  }
}

void TextFeatures::derive(std::string_view text, TextScratch& scratch, float* out,
                          size_t stride) const {
  constexpr float kMissing = std::numeric_limits<float>::quiet_NaN();
  const Span<const uint32_t> hashes = scratch.reader.read(text);
  const std::vector<uint64_t>& common = model_.common;
  const auto found = std::lower_bound(common.begin(), common.end(), scratch.reader.whole());
  const bool is_common = found != common.end() && *found == scratch.reader.whole();
  if (!common.empty()) {
    out[(model_.features() - 1) * stride] =
        is_common ? static_cast<float>(found - common.begin()) : kMissing;
  }
  scratch.positions.resize(std::max(scratch.positions.size(), hashes.size()));
  const Span<const uint32_t> known(scratch.positions.data(),
                                   index_.find(hashes, scratch.positions.data()));
  out[0] = hashes.empty() ? kMissing : static_cast<float>(scratch.reader.length());
  for (size_t score = 0; score < model_.scores; ++score) {
    float sum = 0;
    for (const size_t position : known) sum += model_.weights[position * model_.scores + score];
    out[(1 + score) * stride] =
        hashes.empty() || is_common ? kMissing : sum * text_scale(known.size());
  }
  const Span<const uint32_t> words = scratch.reader.words();
  for (size_t word = 0; word < word_hashes_.size(); ++word) {
    const bool has = std::count(words.begin(), words.end(), word_hashes_[word]) > 0;
    out[(1 + model_.scores + word) * stride] = has ? 1 : 0;
  }
}

}  // namespace gradwood
