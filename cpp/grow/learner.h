// What a booster or a random forest asks of a way to grow trees.
#pragma once

#include "core/random.h"
#include "grow/fixed_gradients.h"
#include "grow/sampling.h"
#include "model/tree.h"

namespace gradwood {

class Learner {
 public:
  virtual ~Learner() = default;

  // Returns a tree without shrinkage. Only the `sampled` rows shape it.
  virtual Tree fit(const GradientColumn& gradients, const Marks& sampled, RandomKey key) = 0;

  // Each row's leaf in the last tree, sampled or not.
  virtual const NodeId* leaves() const = 0;
};

}  // namespace gradwood
