// The few functions of one feature whose weighted sum is its term in an additive model. They are
// constant on each of the feature's bins, so that a tree can hold the term.
#pragma once

#include <cstdint>
#include <vector>

#include "binning/cuts.h"
#include "core/span.h"

namespace gradwood {

// Missing values take the bin after a feature's own.
struct Basis {
  std::vector<uint32_t> bin_of_row;
  std::vector<double> weights;                 // of each bin's rows
  std::vector<std::vector<double>> functions;  // a value for each bin, with a mean of 0
};

// Numbers get a straight line and some waves along their ranks. Each wave is smaller than the last,
// so that one penalty on all the coefficients favours smooth terms. Each category gets an
// indicator.
Basis basis_of(Span<const double> values, Span<const double> weights, const FeatureCuts& cuts);

}  // namespace gradwood
