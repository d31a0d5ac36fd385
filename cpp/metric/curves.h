// Metrics of how well the scores sort the positive rows above the negative ones. With several
// classes or labels, the mean over those that are present of each against the rest.
#pragma once

#include "metric/scored.h"

namespace gradwood {

// The chance that a positive row scores above a negative one, a tie counting half.
double area_under_roc(const Scored& scored);

// The mean, over the positive rows, of the precision among the rows that score at least as high.
double average_precision(const Scored& scored);

}  // namespace gradwood
