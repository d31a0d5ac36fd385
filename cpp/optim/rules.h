// The update rules, each written once for one coordinate. step() takes its gradient, updates its
// state and returns what to subtract from it. reach() is the step for a lasting gradient of 1,
// which tells a penalty how hard to pull; under momentum it depends on the earlier rates.
#pragma once

#include <cmath>
#include <cstdint>

namespace gradwood {

// Nesterov's rule is momentum; it differs in where the caller takes the gradient.
enum class RuleKind : uint8_t { kSgd, kMomentum, kNesterov, kAdagrad, kRmsProp, kAdam };

struct Rule {
  RuleKind kind = RuleKind::kSgd;
  double momentum = 0;  // how much of the velocity remains after a step
  double memory = 0;    // how much of the squares does
  double epsilon = 0;
  bool epsilon_inside = true;

  // The gradient is wanted at the weights minus this times the velocity.
  double lookahead() const { return kind == RuleKind::kNesterov ? momentum : 0; }
};

// √(s + ε) or √s + ε
template <class T>
struct Root {
  T inside;
  T outside;

  T operator()(T squares) const { return std::sqrt(squares + inside) + outside; }
};

template <class T>
struct MovingMean {
  explicit MovingMean(double beta) : old(static_cast<T>(beta)), fresh(static_cast<T>(1 - beta)) {}

  T operator()(T mean, T value) const { return old * mean + fresh * value; }

  T old;
  T fresh;
};

template <class T>
struct Sgd {
  static constexpr bool kHasVelocity = false, kHasSquares = false;
  T rate;

  T step(T grad, T& /*velocity*/, T& /*squares*/) const { return rate * grad; }
  T reach(T /*squares*/) const { return rate; }
};

template <class T>
struct Momentum {
  static constexpr bool kHasVelocity = true, kHasSquares = false;
  T rate;
  T momentum;

  T step(T grad, T& velocity, T& /*squares*/) const {
    return velocity = momentum * velocity + rate * grad;
  }
};

template <class T>
struct Adagrad {
  static constexpr bool kHasVelocity = false, kHasSquares = true;
  T rate;
  Root<T> root;

  T step(T grad, T& /*velocity*/, T& squares) const {
    squares += grad * grad;
    return reach(squares) * grad;
  }
  T reach(T squares) const { return rate / root(squares); }
};

template <class T>
struct RmsProp {
  static constexpr bool kHasVelocity = false, kHasSquares = true;
  T rate;
  Root<T> root;
  MovingMean<T> second;

  T step(T grad, T& /*velocity*/, T& squares) const {
    squares = second(squares, grad * grad);
    return reach(squares) * grad;
  }
  T reach(T squares) const { return rate / root(squares); }
};

template <class T>
struct Adam {
  static constexpr bool kHasVelocity = true, kHasSquares = true;
  T rate;
  Root<T> root;
  MovingMean<T> first;
  MovingMean<T> second;
  T first_correction;  // for the means having started at zero
  T second_correction;

  T step(T grad, T& velocity, T& squares) const {
    velocity = first(velocity, grad);
    squares = second(squares, grad * grad);
    return reach(squares) * (velocity * first_correction);
  }
  T reach(T squares) const { return rate / root(squares * second_correction); }
};

// By squaring, since std::pow differs between C libraries.
inline double whole_power(double base, uint64_t exponent) {
  double result = 1;
  for (; exponent > 0; exponent >>= 1U, base *= base) result *= (exponent & 1U) != 0 ? base : 1;
  return result;
}

// Calls use() with the rule for one step, counted from 1.
template <class T, class Use>
void with_rule(const Rule& rule, double learning_rate, uint64_t step, const Use& use) {
  const auto rate = static_cast<T>(learning_rate);
  const auto epsilon = static_cast<T>(rule.epsilon);
  const Root<T> root = rule.epsilon_inside ? Root<T>{epsilon, 0} : Root<T>{0, epsilon};
  const auto correction = [&](double beta) {
    return static_cast<T>(1 / (1 - whole_power(beta, step)));
  };
  switch (rule.kind) {
    case RuleKind::kSgd:
      return use(Sgd<T>{rate});
    case RuleKind::kMomentum:
    case RuleKind::kNesterov:
      return use(Momentum<T>{rate, static_cast<T>(rule.momentum)});
    case RuleKind::kAdagrad:
      return use(Adagrad<T>{rate, root});
    case RuleKind::kRmsProp:
      return use(RmsProp<T>{rate, root, MovingMean<T>(rule.memory)});
    case RuleKind::kAdam:
      return use(Adam<T>{rate, root, MovingMean<T>(rule.momentum), MovingMean<T>(rule.memory),
                         correction(rule.momentum), correction(rule.memory)});
  }
}

}  // namespace gradwood
