// A rule applied to whole arrays, in place and in one pass over the memory.
#pragma once

#include <cstdint>

#include "core/span.h"
#include "core/workers.h"
#include "optim/rules.h"

namespace gradwood {

// What a rule remembers of each coordinate. A part that it does not use may be empty.
template <class T>
struct RuleState {
  Span<T> velocity;
  Span<T> squares;
};

// For float and double. `step` counts from 1. The arrays must not overlap.
template <class T>
void take_step(const Rule& rule, double rate, uint64_t step, Span<T> weights, Span<const T> grads,
               RuleState<T> state, const Workers& workers);

}  // namespace gradwood
