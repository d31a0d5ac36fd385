#include "optim/step.h"

#include <algorithm>

#include "core/error.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

template <class Update, class T>
void step_range(const Update update, Range range, T* __restrict weights, const T* __restrict grads,
                T* __restrict velocity, T* __restrict squares) {
  for (size_t i = range.begin; i < range.end; ++i) {
    T unused = 0;
    weights[i] -= update.step(grads[i], Update::kHasVelocity ? velocity[i] : unused,
                              Update::kHasSquares ? squares[i] : unused);
  }
}

}  // namespace

template <class T>
void take_step(const Rule& rule, double rate, uint64_t step, Span<T> weights, Span<const T> grads,
               RuleState<T> state, const Workers& workers) {
  constexpr size_t kBlock = size_t{1} << 15U;
  with_rule<T>({rule, rate, step}, [&](auto update) {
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

template void take_step(const Rule&, double, uint64_t, Span<float>, Span<const float>,
                        RuleState<float>, const Workers&);
template void take_step(const Rule&, double, uint64_t, Span<double>, Span<const double>,
                        RuleState<double>, const Workers&);

}  // namespace gradwood
