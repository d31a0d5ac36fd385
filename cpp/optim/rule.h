// What update rules are made of. A rule is a small value for one step of one coordinate. step()
// takes its gradient, updates its state and returns what to subtract from it. reach() is the step
// for a lasting gradient of 1, which tells a penalty how hard to pull.
#pragma once

#include <cmath>
#include <cstdint>
#include <string>

namespace gradwood {

struct Rule {
  std::string name;
  double momentum = 0;  // how much of the velocity remains after a step
  double memory = 0;    // how much of the squares does
  double epsilon = 0;
  bool epsilon_inside = true;
  double lookahead = 0;  // the gradient is wanted at the weights minus this times the velocity
};

// What a rule is made from for one step.
struct Step {
  const Rule& rule;
  double rate;
  uint64_t number;  // from 1
};

// √(s + ε) or √s + ε
template <class T>
struct Root {
  explicit Root(const Rule& rule)
      : inside(static_cast<T>(rule.epsilon_inside ? rule.epsilon : 0)),
        outside(static_cast<T>(rule.epsilon_inside ? 0 : rule.epsilon)) {}

  T operator()(T squares) const { return std::sqrt(squares + inside) + outside; }

  T inside;
  T outside;
};

template <class T>
struct MovingMean {
  explicit MovingMean(double beta) : old(static_cast<T>(beta)), fresh(static_cast<T>(1 - beta)) {}

  T operator()(T mean, T value) const { return old * mean + fresh * value; }

  T old;
  T fresh;
};

// By squaring, since std::pow differs between C libraries.
inline double whole_power(double base, uint64_t exponent) {
  double result = 1;
  for (; exponent > 0; exponent >>= 1U, base *= base) result *= (exponent & 1U) != 0 ? base : 1;
  return result;
}

}  // namespace gradwood
