// What a loss, or a metric, needs to know besides the targets.
#pragma once

#include <cstddef>
#include <vector>

namespace gradwood {

struct LossSettings {
  size_t classes = 0;
  size_t columns = 1;                   // of the labels
  std::vector<double> quantiles;        // ascending
  std::vector<double> huber_deltas{1};  // one for all the columns, or one for each
  double tweedie_power = 1.5;
};

}  // namespace gradwood
