// Metrics of hazards, against times that may be censored.
#pragma once

#include "metric/scored.h"

namespace gradwood {

// Minus the log of Cox's partial likelihood, for each event.
double partial_likelihood(const Scored& scored);

// Harrell's C: of the pairs in which one row is known to fail first, the share in which it has the
// higher hazard. A tie counts half, and a pair weighs the product of its rows' weights.
double concordance(const Scored& scored);

}  // namespace gradwood
