// A short loop that becomes one vector instruction for each operation in it.
#pragma once

#include <cstddef>

namespace gradwood {

constexpr size_t kLanes = 8;

// The compiler vectorises this loop, as it would not once it had unrolled it.
template <size_t kCount = kLanes, class Step>
void for_lanes(const Step& step) {
#pragma GCC unroll 1
  for (size_t lane = 0; lane < kCount; ++lane) step(lane);
}

}  // namespace gradwood
