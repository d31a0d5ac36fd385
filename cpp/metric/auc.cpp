#include "metric/auc.h"

#include <cmath>
#include <vector>

#include "core/error.h"
#include "core/radix_sort.h"

namespace gradwood {
namespace {

struct Ranked {
  int64_t key;
  size_t row;
};

// positive(row) is the share of the row that is positive. Gives NaN if either side is empty.
template <class Positive>
double area(const Targets& targets, const double* scores, const Positive& positive) {
  std::vector<Ranked> order(targets.rows());
  std::vector<Ranked> spare;
  for (size_t row = 0; row < order.size(); ++row) order[row] = {ordered_key(scores[row]), row};
  radix_sort(order, spare, [](const Ranked& item) { return item.key; });

  double positives = 0;
  double negatives = 0;
  double wins = 0;
  for (size_t next = 0; next < order.size();) {
    double tied_positives = 0;
    double tied_negatives = 0;
    for (const int64_t key = order[next].key; next < order.size() && order[next].key == key;
         ++next) {
      const size_t row = order[next].row;
      tied_positives += targets.weight(row) * positive(row);
      tied_negatives += targets.weight(row) * (1 - positive(row));
    }
    wins += tied_positives * (negatives + tied_negatives / 2);
    positives += tied_positives;
    negatives += tied_negatives;
  }
  return wins / (positives * negatives);
}

}  // namespace

double area_under_roc(const Targets& targets, const Planes<double>& responses,
                      const Workers& workers) {
  const size_t outputs = responses.outputs();
  std::vector<double> areas(outputs);
  workers.for_each(outputs, 20 * outputs * targets.rows(), [&](size_t output, size_t) {
    areas[output] = area(targets, responses[output], [&](size_t row) {
      const double label = targets.labels[row];
      if (outputs > 1) return label == static_cast<double>(output) ? 1.0 : 0.0;
      if (label < 0 || label > 1) {
        fail("eval_metric 'auc' needs labels from 0 to 1, but y[", targets.source_row(row), "] is ",
             label, "; use 'rmse' or 'mae'");
      }
      return label;
    });
  });
  double sum = 0;
  double count = 0;
  for (const double value : areas) {
    if (std::isnan(value)) continue;
    sum += value;
    ++count;
  }
  if (count == 0) {
    fail("eval_metric 'auc' needs two classes among the validation rows, but they have one; ",
         "validate on more rows or use 'logloss'");
  }
  return sum / count;
}

}  // namespace gradwood
