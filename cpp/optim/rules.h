// The list of update rules.
#pragma once

#include "core/error.h"
#include "optim/adaptive.h"
#include "optim/plain.h"

namespace gradwood {

template <class... Updates, class Use>
void with_one_of(const Step& step, const Use& use) {
  if (!((step.rule.name == Updates::kName && (use(Updates(step)), true)) || ...))
    fail("there is no update rule '", step.rule.name, "'");
}

// Calls use() with the rule for one step.
template <class T, class Use>
void with_rule(const Step& step, const Use& use) {
  with_one_of<Sgd<T>, Momentum<T>, Adagrad<T>, RmsProp<T>, Adam<T>>(step, use);
}

}  // namespace gradwood
