// The rules with one rate for all coordinates.
#pragma once

#include "optim/rule.h"

namespace gradwood {

template <class T>
struct Sgd {
  static constexpr const char* kName = "sgd";
  static constexpr bool kHasVelocity = false, kHasSquares = false;

  explicit Sgd(const Step& at) : rate(static_cast<T>(at.rate)) {}

  T step(T grad, T& /*velocity*/, T& /*squares*/) const { return rate * grad; }
  T reach(T /*squares*/) const { return rate; }

  T rate;
};

// Nesterov's rule is this with a lookahead. It has no reach(), which depends on the earlier rates.
template <class T>
struct Momentum {
  static constexpr const char* kName = "momentum";
  static constexpr bool kHasVelocity = true, kHasSquares = false;

  explicit Momentum(const Step& at)
      : rate(static_cast<T>(at.rate)), momentum(static_cast<T>(at.rule.momentum)) {}

  T step(T grad, T& velocity, T& /*squares*/) const {
    return velocity = momentum * velocity + rate * grad;
  }

  T rate;
  T momentum;
};

}  // namespace gradwood
