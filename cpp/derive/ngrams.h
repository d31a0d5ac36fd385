// A text as the set of its hashed n-grams: its words, its pairs of words, the whole of it, and the
// runs of four characters near its start.
//
// Words are in lower case, and characters as they were written. Any run of spaces is one space. A
// punctuation mark is a word, as is each character of a script that has no spaces between words.
// Models store these hashes, so they must never change.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/buffer.h"
#include "core/span.h"
#include "model/derived.h"

namespace gradwood {

// The hashes of single words lie below it, and all others above.
constexpr uint32_t kWordHashes = 1U << (kNgramBits - 2);

// One worker's scratch space.
class alignas(kCacheLine) NgramReader {
 public:
  // The different hashes of a text in UTF-8, until the next call. One of only spaces has none, nor
  // has a word for a missing value, such as N/A.
  Span<const uint32_t> read(std::string_view text);

  // Of the last text: its words' hashes, its own, its characters, and in lower case one of those
  // words.
  Span<const uint32_t> words() const { return words_; }
  uint64_t whole() const { return whole_; }
  size_t length() const { return characters_.size() - 2; }
  std::string spelling(uint32_t hash) const;

  // Those words that stand between spaces, with two characters to a word where there are none.
  size_t count_words() const;

 private:
  void decode(std::string_view text);

  // Calls use(hash, first, end) for each word.
  template <class Use>
  void for_each_word(const Use& use) const;

  std::vector<char32_t> characters_;  // with a space at each end
  std::vector<uint32_t> words_;
  uint64_t whole_ = 0;
  std::vector<uint32_t> hashes_;
  std::vector<uint64_t> is_seen_ = std::vector<uint64_t>(size_t{1} << (kNgramBits - 6));
};

}  // namespace gradwood
