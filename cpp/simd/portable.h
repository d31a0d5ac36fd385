// The lane operations in plain C++. This is their definition: the other files must match it.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gradwood {

struct Portable {
  template <class Kernel>
  static auto run(const Kernel& kernel) {
    return kernel(Portable{});
  }

  static double to_double(int64_t value) { return static_cast<double>(value); }

  // How many of 16 ascending values, of which the last is NaN or above `x`, are at most `x`.
  static uint32_t rank_in_16(const double* values, double x) {
    uint32_t rank = 0;
    for (uint32_t step = 8; step > 0; step /= 2) {
      rank += step * static_cast<uint32_t>(values[rank + step - 1] <= x);
    }
    return rank;
  }

  // How many rows separate() takes at once.
  static constexpr size_t kRows = 1;

  // Copies the rows whose side is 0xFF to `left` and those of 0 to `right`, in order, and returns
  // how many went left. It may write kRows entries to both, and `left` may overlap `rows`.
  static size_t separate(const uint32_t* rows, const uint8_t* sides, uint32_t* left,
                         uint32_t* right) {
    *left = *right = *rows;
    return *sides & 1U;
  }
};

}  // namespace gradwood
