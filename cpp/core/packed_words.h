// Integers for the wire. Histograms are running sums, so a word seldom differs from the last by
// more than 32 bits. Each is sent as that step, and a longer step as a mark, with the step itself
// at the end.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/span.h"

namespace gradwood {

constexpr size_t kMostPackedPerWord = 3;

// Returns how many it wrote.
size_t pack_words(Span<const int64_t> words, Span<int32_t> packed);

// Adds each packed word to its place in `sums`.
void add_packed(Span<const int32_t> packed, Span<int64_t> sums);

}  // namespace gradwood
