// What a loss, or a metric, needs to know besides the targets.
#pragma once

#include <cstddef>
#include <vector>

namespace gradwood {

struct LossSettings {
  size_t classes = 0;
  size_t columns = 1;             // of the labels
  std::vector<double> quantiles;  // ascending
  double huber_delta = 1;
  double tweedie_power = 1.5;
};

}  // namespace gradwood
