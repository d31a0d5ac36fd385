// The area under the ROC curve: the chance that a positive row scores above a negative one, a tie
// counting half. With several classes, the mean over those present of each against the rest.
#pragma once

#include "core/planes.h"
#include "core/workers.h"
#include "data/targets.h"

namespace gradwood {

double area_under_roc(const Targets& targets, const Planes<double>& responses,
                      const Workers& workers);

}  // namespace gradwood
