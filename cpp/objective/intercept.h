// Where training starts: the constant that minimises the loss, on top of any offsets.
#pragma once

#include <vector>

#include "objective/objective.h"

namespace gradwood {

std::vector<double> fit_intercept(const Objective& objective, const Targets& targets,
                                  const Workers& workers);

// Each row's margins before the first tree.
Planes<double> starting_margins(Span<const double> base, size_t rows, Span<const double> offsets);

}  // namespace gradwood
