#include "derive/ngrams.h"

#include <algorithm>
#include <array>

namespace gradwood {
namespace {

constexpr size_t kRun = 4;  // characters
constexpr size_t kCharactersInRuns = 512;

bool within(char32_t c, char32_t first, char32_t last) { return c >= first && c <= last; }

// As a text file's reader takes them, so that a file and a frame agree.
bool is_missing(std::string_view text) {
  constexpr std::array<std::string_view, 8> kWords{"NA",  "N/A", "n/a",  "#N/A",
                                                   "NaN", "nan", "NULL", "null"};
  return text.size() <= 4 && std::count(kWords.begin(), kWords.end(), text) > 0;
}

bool is_space(char32_t c) {
  return c <= U' ' || c == 0xA0 || within(c, 0x2000, 0x200B) || c == 0x3000;
}

// Whether it joins its neighbours in a word.
bool is_letter(char32_t c) {
  if (c < 0xC0) return within(c, U'0', U'9') || within(c | 0x20U, U'a', U'z');
  const bool is_unspaced = within(c, 0xE00, 0x109F) ||   // Thai, Lao, Tibetan and Myanmar
                           within(c, 0x1780, 0x17FF) ||  // Khmer
                           within(c, 0x2000, 0x9FFF) ||  // marks, symbols, kana and Chinese
                           within(c, 0xF900, 0xFAFF) || c >= 0xFE00;
  const bool is_mark = c == 0x60C || c == 0x61F || c == 0x964;  // Arabic and Devanagari
  return !is_unspaced && !is_mark;
}

// For Latin, Greek and Cyrillic.
char32_t lower_case(char32_t c) {
  if (c < 0xC0) return within(c, U'A', U'Z') ? c + 0x20 : c;
  if ((c <= 0xDE && c != 0xD7) || within(c, 0x391, 0x3AB) || within(c, 0x410, 0x42F))
    return c + 0x20;
  if (within(c, 0x400, 0x40F)) return c + 0x50;
  if (within(c, 0x139, 0x148) || within(c, 0x179, 0x17E)) return c + c % 2;
  const bool is_paired = within(c, 0x100, 0x177) || within(c, 0x1E00, 0x1EFF);
  return is_paired ? c | 1U : c;
}

uint64_t extended(uint64_t hash, uint64_t more) {
  hash = (hash ^ more) * 0x9E3779B97F4A7C15;
  return hash ^ (hash >> 32U);
}

uint32_t of_word(uint64_t hash) { return static_cast<uint32_t>(hash >> (66U - kNgramBits)); }
uint32_t of_other(uint64_t hash) {
  return kWordHashes + static_cast<uint32_t>((hash >> 32U) * 3 * kWordHashes >> 32U);
}

void append_utf8(char32_t c, std::string& text) {
  const uint32_t more = c < 0x80 ? 0 : c < 0x800 ? 1 : c < 0x10000 ? 2 : 3;
  text.push_back(static_cast<char>((more == 0 ? 0 : 0xF80U >> more) | c >> (6 * more)));
  for (uint32_t left = more; left-- > 0;)
    text.push_back(static_cast<char>(0x80U | (c >> (6 * left) & 0x3FU)));
}

}  // namespace

// Bytes that are not UTF-8 become some other characters.
void NgramReader::decode(std::string_view text) {
  characters_.assign(1, U' ');
  for (size_t next = 0; next < text.size();) {
    char32_t c = static_cast<uint8_t>(text[next++]);
    if (c >= 0xC0) {
      const uint32_t more = c >= 0xF0 ? 3 : c >= 0xE0 ? 2 : 1;
      c &= 0x3FU >> more;
      for (const size_t end = std::min(next + more, text.size()); next < end; ++next)
        c = c << 6U | (static_cast<uint8_t>(text[next]) & 0x3FU);
    }
    if (!is_space(c) || characters_.back() != U' ') characters_.push_back(is_space(c) ? U' ' : c);
  }
  if (characters_.size() == 1 || characters_.back() != U' ') characters_.push_back(U' ');
}

template <class Use>
void NgramReader::for_each_word(const Use& use) const {
  for (size_t next = 1; next + 1 < characters_.size();) {
    const size_t first = next++;
    if (characters_[first] == U' ') continue;
    uint64_t hash = extended(1, lower_case(characters_[first]));
    while (is_letter(characters_[first]) && is_letter(characters_[next]))
      hash = extended(hash, lower_case(characters_[next++]));
    use(extended(hash, 0), first, next);
  }
}

Span<const uint32_t> NgramReader::read(std::string_view text) {
  decode(is_missing(text) ? "" : text);
  words_.clear();
  whole_ = 2;
  if (length() == 0) return {};
  const size_t in_runs = std::min(characters_.size(), kCharactersInRuns);
  hashes_.resize(std::max(hashes_.size(), 3 * characters_.size()));
  size_t count = 0;
  const auto add = [&](uint32_t hash) {
    hashes_[count] = hash;
    count += ~is_seen_[hash / 64] >> (hash % 64) & 1U;
    is_seen_[hash / 64] |= uint64_t{1} << (hash % 64);
  };

  uint64_t before = 0;
  for_each_word([&](uint64_t word, size_t, size_t) {
    add(words_.emplace_back(of_word(word)));
    add(of_other(extended(3 * before, word)));
    before = word;
    whole_ = extended(whole_, word);
  });
  add(of_other(whole_));
  for (size_t first = 0; first + kRun <= in_runs; ++first) {
    uint64_t hash = 3;
    for (size_t i = 0; i < kRun; ++i) hash = extended(hash, characters_[first + i]);
    add(of_other(hash));
  }
  for (size_t i = 0; i < count; ++i) is_seen_[hashes_[i] / 64] = 0;
  return {hashes_.data(), count};
}

size_t NgramReader::count_words() const {
  const auto spaces = std::count(characters_.begin(), characters_.end(), U' ');
  const auto unspaced = std::count_if(characters_.begin(), characters_.end(),
                                      [](char32_t c) { return c >= 0xC0 && !is_letter(c); });
  return static_cast<size_t>(spaces - 1 + unspaced / 2);
}

std::string NgramReader::spelling(uint32_t hash) const {
  std::string word;
  for_each_word([&](uint64_t own, size_t first, size_t end) {
    if (!word.empty() || of_word(own) != hash) return;
    for (size_t i = first; i < end; ++i) append_utf8(lower_case(characters_[i]), word);
  });
  return word;
}

}  // namespace gradwood
