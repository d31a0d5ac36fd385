// The features of a text. A score is the sum of its known n-grams' weights, over the root of their
// count.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string_view>
#include <vector>

#include "derive/ngrams.h"

namespace gradwood {

inline float text_scale(size_t ngrams) {
  return 1 / std::sqrt(static_cast<float>(std::max<size_t>(ngrams, 1)));
}

// The positions of some ascending hashes.
class NgramIndex {
 public:
  explicit NgramIndex(Span<const uint32_t> ngrams);

  // Writes the positions of the hashes that it has, and returns how many those are.
  size_t find(Span<const uint32_t> hashes, uint32_t* positions) const;

 private:
  struct Block {
    uint32_t is_known = 0;  // a bit for each of 32 hashes
    uint32_t first = 0;
  };

  std::vector<Block> blocks_;
};

// One worker's scratch space.
struct TextScratch {
  NgramReader reader;
  std::vector<uint32_t> positions;
};

// A text model that is ready for use by any thread.
class TextFeatures {
 public:
  explicit TextFeatures(TextModel unchecked);

  // Writes them `stride` apart. A text of only spaces has a missing length and missing scores.
  void derive(std::string_view text, TextScratch& scratch, float* out, size_t stride) const;

  const TextModel& model() const { return model_; }

 private:
  TextModel model_;
  NgramIndex index_;
  std::vector<uint32_t> word_hashes_;
};

}  // namespace gradwood
