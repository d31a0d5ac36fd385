// Learning rates that change from step to step, with the same bits on every machine.
#pragma once

#include <cstdint>

namespace gradwood {

enum class Decay : uint8_t { kNone, kStep, kInverseTime, kCosine };

// The rate rises in equal steps during the warm-up, and the decay's clock starts after that.
struct Schedule {
  Decay decay = Decay::kNone;
  double rate = 0;
  uint64_t warmup = 0;
  uint64_t period = 1;  // between drops, or to the end of the cosine
  double amount = 0;    // a drop's factor, the inverse time's slope, or the cosine's final rate

  // `step` counts from 0.
  double at(uint64_t step) const;
};

}  // namespace gradwood
