#include "core/packed_words.h"

#include <cstring>
#include <utility>

#include "core/error.h"

namespace gradwood {
namespace {

constexpr int32_t kLong = INT32_MIN;

}  // namespace

// Steps are unsigned, since one between any two words may wrap around.
size_t pack_words(Span<const int64_t> words, Span<int32_t> packed) {
  if (packed.size() < kMostPackedPerWord * words.size()) fail("there is no room to pack the words");
  size_t end = words.size();
  uint64_t last = 0;
  for (size_t i = 0; i < words.size(); ++i) {
    const auto word = static_cast<uint64_t>(words[i]);
    const uint64_t step = word - std::exchange(last, word);
    packed[i] = static_cast<int32_t>(step);
    if (step + INT32_MAX < UINT32_MAX) continue;
    packed[i] = kLong;
    std::memcpy(&packed[end], &step, sizeof step);
    end += 2;
  }
  return end;
}

void add_packed(Span<const int32_t> packed, Span<int64_t> sums) {
  size_t end = sums.size();
  uint64_t word = 0;
  for (size_t i = 0; i < sums.size() && end <= packed.size(); ++i) {
    auto step = static_cast<uint64_t>(packed[i]);
    if (packed[i] == kLong) {
      end += 2;
      if (end <= packed.size()) std::memcpy(&step, &packed[end - 2], sizeof step);
    }
    word += step;
    sums[i] = static_cast<int64_t>(static_cast<uint64_t>(sums[i]) + word);
  }
  if (end != packed.size()) fail("the processes are out of step");
}

}  // namespace gradwood
