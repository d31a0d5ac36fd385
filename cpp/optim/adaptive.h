// The rules that divide each coordinate's rate by the size of its gradients.
#pragma once

#include "optim/rule.h"

namespace gradwood {

template <class T>
struct Adagrad {
  static constexpr const char* kName = "adagrad";
  static constexpr bool kHasVelocity = false, kHasSquares = true;

  explicit Adagrad(const Step& at) : rate(static_cast<T>(at.rate)), root(at.rule) {}

  T step(T grad, T& /*velocity*/, T& squares) const {
    squares += grad * grad;
    return reach(squares) * grad;
  }
  T reach(T squares) const { return rate / root(squares); }

  T rate;
  Root<T> root;
};

template <class T>
struct RmsProp {
  static constexpr const char* kName = "rmsprop";
  static constexpr bool kHasVelocity = false, kHasSquares = true;

  explicit RmsProp(const Step& at)
      : rate(static_cast<T>(at.rate)), root(at.rule), second(at.rule.memory) {}

  T step(T grad, T& /*velocity*/, T& squares) const {
    squares = second(squares, grad * grad);
    return reach(squares) * grad;
  }
  T reach(T squares) const { return rate / root(squares); }

  T rate;
  Root<T> root;
  MovingMean<T> second;
};

template <class T>
struct Adam {
  static constexpr const char* kName = "adam";
  static constexpr bool kHasVelocity = true, kHasSquares = true;

  explicit Adam(const Step& at)
      : rate(static_cast<T>(at.rate)),
        root(at.rule),
        first(at.rule.momentum),
        second(at.rule.memory),
        first_correction(static_cast<T>(1 / (1 - whole_power(at.rule.momentum, at.number)))),
        second_correction(static_cast<T>(1 / (1 - whole_power(at.rule.memory, at.number)))) {}

  T step(T grad, T& velocity, T& squares) const {
    velocity = first(velocity, grad);
    squares = second(squares, grad * grad);
    return reach(squares) * (velocity * first_correction);
  }
  T reach(T squares) const { return rate / root(squares * second_correction); }

  T rate;
  Root<T> root;
  MovingMean<T> first;
  MovingMean<T> second;
  T first_correction;  // for the means having started at zero
  T second_correction;
};

}  // namespace gradwood
