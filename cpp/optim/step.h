// A rule applied to whole arrays, in place and in one pass over the memory.
#pragma once

#include <cstdint>

#include "core/error.h"
#include "core/span.h"
#include "core/workers.h"
#include "optim/rules.h"
#include "simd/dispatch.h"

namespace gradwood {

// What a rule remembers of each coordinate. A part that it does not use may be empty.
template <class T>
struct RuleState {
  Span<T> velocity;
  Span<T> squares;
};

template <class Update, class T>
void step_range(const Update update, Range range, T* __restrict weights, const T* __restrict grads,
                T* __restrict velocity, T* __restrict squares) {
  for (size_t i = range.begin; i < range.end; ++i) {
    T unused = 0;
    weights[i] -= update.step(grads[i], Update::kHasVelocity ? velocity[i] : unused,
                              Update::kHasSquares ? squares[i] : unused);
  }
}

// `step` counts from 1. The arrays must not overlap.
template <class T>
void take_step(const Rule& rule, double rate, uint64_t step, Span<T> weights, Span<const T> grads,
               RuleState<T> state, const Workers& workers) {
  constexpr size_t kBlock = size_t{1} << 15U;
  with_rule<T>(rule, rate, step, [&](auto update) {
    const size_t size = weights.size();
    if (grads.size() != size || (update.kHasVelocity && state.velocity.size() != size) ||
        (update.kHasSquares && state.squares.size() != size)) {
      fail("the gradient and the state must have one value for each of the ", size, " weights");
    }
    workers.for_each(ceil_div(size, kBlock), size / 4, [&](size_t block, size_t) {
      const Range range{block * kBlock, std::min(size, (block + 1) * kBlock)};
      dispatch([&](auto) {
        step_range(update, range, weights.data(), grads.data(), state.velocity.data(),
                   state.squares.data());
      });
    });
  });
}

}  // namespace gradwood
