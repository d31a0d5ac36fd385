// Metrics of how well the scores sort the positive rows above the negative ones. With several
// classes or labels, the mean over those that are present of each against the rest.
#pragma once

#include <cmath>
#include <vector>

#include "core/radix_sort.h"
#include "metric/scored.h"
#include "objective/objective.h"

namespace gradwood {

struct Keyed {
  int64_t key;
  size_t row;
};

struct Weights {
  double positive = 0;
  double negative = 0;
};

// Adds up area(above, tied) for each score, from the highest down. Also returns the total weights.
template <class Area>
std::pair<double, Weights> sweep(const Scored& scored, size_t output, const Area& area) {
  const Targets& targets = scored.targets;
  std::vector<Keyed> order(targets.rows());
  std::vector<Keyed> spare;
  for (size_t row = 0; row < order.size(); ++row)
    order[row] = {-ordered_key(scored.responses[output][row]), row};
  radix_sort(order, spare, [](const Keyed& item) { return item.key; });

  const double* labels = targets.labels_of(output);
  double sum = 0;
  Weights above;
  for (size_t next = 0; next < order.size();) {
    Weights tied;
    for (const int64_t key = order[next].key; next < order.size() && order[next].key == key;
         ++next) {
      const size_t row = order[next].row;
      const bool is_member = labels[row] == static_cast<double>(output);
      const double share = scored.is_multiclass() ? static_cast<double>(is_member) : labels[row];
      tied.positive += targets.weight(row) * share;
      tied.negative += targets.weight(row) * (1 - share);
    }
    sum += area(above, tied);
    above = {above.positive + tied.positive, above.negative + tied.negative};
  }
  return {sum, above};
}

// score(output) is NaN for an output that lacks a class.
template <class Score>
double over_present(const Scored& scored, const Score& score) {
  const size_t outputs = scored.responses.outputs();
  std::vector<double> scores(outputs);
  scored.workers.for_each(
      outputs, 20 * outputs * scored.targets.rows(), [&](size_t output, size_t) {
        if (!scored.is_multiclass()) {
          check_labels(scored.targets, output, "eval_metric", scored.name, "from 0 to 1",
                       [](double label) { return label >= 0 && label <= 1; });
        }
        scores[output] = score(output);
      });
  double sum = 0;
  double count = 0;
  for (const double value : scores) {
    if (std::isnan(value)) continue;
    sum += value;
    ++count;
  }
  if (count == 0) {
    fail("eval_metric '", scored.name, "' needs two classes among the validation rows, but they ",
         "have one; validate on more rows or use 'logloss'");
  }
  return sum / count;
}

// The chance that a positive row scores above a negative one, a tie counting half.
inline double area_under_roc(const Scored& scored) {
  return over_present(scored, [&](size_t output) {
    const auto [wins, total] = sweep(scored, output, [](Weights above, Weights tied) {
      return tied.negative * (above.positive + tied.positive / 2);
    });
    return wins / (total.positive * total.negative);
  });
}

// The mean, over the positive rows, of the precision among the rows that score at least as high.
inline double average_precision(const Scored& scored) {
  return over_present(scored, [&](size_t output) {
    const auto [sum, total] = sweep(scored, output, [](Weights above, Weights tied) {
      const double found = above.positive + tied.positive;
      return tied.positive * found / (found + above.negative + tied.negative);
    });
    return sum / total.positive;
  });
}

}  // namespace gradwood
