// Metrics of the order within each query, where a query weighs the mean of its rows. Tied rows
// share their ranks, so the order of the table cannot flatter a model. A query with no relevant row
// scores 0.
#pragma once

#include "metric/scored.h"

namespace gradwood {

// The gains 2^grade − 1, each divided by log₂(1 + its rank), over the best that any order gives.
double normalised_gain(const Scored& scored);

// Average precision, where a grade above 0 is relevant.
double mean_average_precision(const Scored& scored);

}  // namespace gradwood
