// Metrics of hazards, against times that may be censored.
#pragma once

#include <algorithm>
#include <vector>

#include "metric/scored.h"
#include "objective/cox.h"
#include "simd/elementary.h"

namespace gradwood {

// Weights by rank, with sums of all below a rank in logarithmic time (Fenwick 1994).
class RankSums {
 public:
  explicit RankSums(size_t ranks) : sums_(ranks + 1) {}

  void add(size_t rank, double weight) {
    for (size_t i = rank + 1; i < sums_.size(); i += i & (0 - i)) sums_[i] += weight;
  }
  double below(size_t rank) const {
    double sum = 0;
    for (size_t i = rank; i > 0; i &= i - 1) sum += sums_[i];
    return sum;
  }

 private:
  std::vector<double> sums_;
};

// Minus the log of Cox's partial likelihood, for each event.
inline double partial_likelihood(const Scored& scored) {
  const Targets& targets = scored.targets;
  const double* hazards = scored.responses[0];
  const std::vector<double> at_risk = hazards_at_risk(targets, hazards);
  double sum = 0;
  double total = 0;
  for (size_t time = 0; time < at_risk.size(); ++time) {
    for (const RowId row : targets.runs[time]) {
      const double weight = targets.weight(row) * targets.labels_of(1)[row];
      sum += weight * (logarithm(at_risk[time]) - logarithm(hazards[row]));
      total += weight;
    }
  }
  return sum / total;
}

// Harrell's C: of the pairs in which one row is known to fail first, the share in which it has the
// higher hazard. A tie counts half, and a pair weighs the product of its rows' weights.
inline double concordance(const Scored& scored) {
  const Targets& targets = scored.targets;
  const double* hazards = scored.responses[0];
  const double* events = targets.labels_of(1);
  std::vector<double> ascending(hazards, hazards + targets.rows());
  std::sort(ascending.begin(), ascending.end());
  const auto rank_of = [&](RowId row) {
    return static_cast<size_t>(std::lower_bound(ascending.begin(), ascending.end(), hazards[row]) -
                               ascending.begin());
  };

  RankSums outlasting(ascending.size());
  double right = 0;
  double pairs = 0;
  for (size_t time = targets.runs.size(); time-- > 0;) {
    const auto admit = [&](double event) {
      for (const RowId row : targets.runs[time]) {
        if (events[row] == event) outlasting.add(rank_of(row), targets.weight(row));
      }
    };
    admit(0);  // a row censored at this time has outlasted it
    for (const RowId row : targets.runs[time]) {
      if (events[row] == 0) continue;
      const size_t rank = rank_of(row);
      right += targets.weight(row) * (outlasting.below(rank) + outlasting.below(rank + 1)) / 2;
      pairs += targets.weight(row) * outlasting.below(ascending.size());
    }
    admit(1);
  }
  if (pairs == 0)
    fail("eval_metric 'concordance' needs a row that outlasts an event, but has none");
  return right / pairs;
}

}  // namespace gradwood
