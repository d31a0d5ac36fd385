// Each numeric feature's weighted mean and variance, which a linear model is standardised by.
#pragma once

#include <vector>

#include "core/workers.h"
#include "predict/table_encoder.h"

namespace gradwood {

// Of the values that are present, for each feature. A category counts as all zeros.
struct Moments {
  std::vector<double> weight;
  std::vector<double> nonzero_weight;
  std::vector<double> mean;
  std::vector<double> variance;
};

// `weights` is empty when every row weighs 1.
Moments measure_moments(const TableEncoder& encoder, Span<const double> weights,
                        const Workers& workers);

}  // namespace gradwood
