// The integers that name rows and features, and ranges of them.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gradwood {

using RowId = uint32_t;
using FeatureId = uint32_t;

// Vector gathers take signed 32-bit indices.
constexpr size_t kMaxRows = INT32_MAX;

// The half-open range [begin, end).
struct Range {
  size_t begin = 0;
  size_t end = 0;

  size_t size() const { return end - begin; }
};

constexpr size_t ceil_div(size_t a, size_t b) { return (a + b - 1) / b; }
constexpr size_t round_up(size_t a, size_t multiple) { return ceil_div(a, multiple) * multiple; }

// One of `parts` nearly equal pieces of [0, total).
constexpr Range piece(size_t total, size_t parts, size_t part) {
  return {total * part / parts, total * (part + 1) / parts};
}

}  // namespace gradwood
