// Metrics of how well the scores sort the positive rows above the negative ones. With several
// classes or labels, the mean over those that are present of each against the rest.
#pragma once

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "core/grouping.h"
#include "core/radix_sort.h"
#include "metric/scored.h"
#include "objective/objective.h"

namespace gradwood {

struct Weights {
  double positive = 0;
  double negative = 0;
};

struct Keyed {
  int64_t key;
  size_t row;
};

// From the highest score down, the weights of the rows that have each. They come in parts, which
// the workers sort by themselves.
inline std::vector<std::vector<Weights>> weights_by_score(const Scored& scored, size_t output) {
  constexpr size_t kDrawsForAPart = 64;
  const Targets& targets = scored.targets;
  const auto key_of = [scores = scored.responses[output]](size_t row) {
    return -ordered_key(scores[row]);
  };
  const size_t parts = scored.workers.count_for(5 * targets.rows());
  std::vector<int64_t> draws(parts > 1 ? parts * kDrawsForAPart : 0);
  for (size_t i = 0; i < draws.size(); ++i) draws[i] = key_of(i * targets.rows() / draws.size());
  std::sort(draws.begin(), draws.end());
  const auto part_of = [&](size_t row) {
    size_t part = 0;
    for (size_t i = 1; i < parts; ++i) part += size_t{draws[i * kDrawsForAPart] <= key_of(row)};
    return part;
  };
  Buffer<Keyed> all;
  const std::vector<size_t> starts = group_rows(
      targets.rows(), parts, part_of, [&](size_t row) { return Keyed{key_of(row), row}; },
      scored.workers, all);

  std::vector<std::vector<Weights>> tied(parts);
  scored.workers.for_each(
      parts, SIZE_MAX, [&, labels = targets.labels_of(output)](size_t part, size_t) {
        std::vector<Keyed> order(all.data() + starts[part], all.data() + starts[part + 1]);
        std::vector<Keyed> spare;
        radix_sort(order, spare, [](const Keyed& item) { return item.key; });
        std::vector<Weights> own;
        own.reserve(order.size());
        for (size_t i = 0; i < order.size(); ++i) {
          if (i == 0 || order[i].key != order[i - 1].key) own.emplace_back();
          const size_t row = order[i].row;
          const bool is_member = labels[row] == static_cast<double>(output);
          const double share =
              scored.is_multiclass() ? static_cast<double>(is_member) : labels[row];
          own.back().positive += targets.weight(row) * share;
          own.back().negative += targets.weight(row) * (1 - share);
        }
        tied[part] = std::move(own);
      });
  return tied;
}

// Adds up area(above, tied) for each score, from the highest down. Also returns the total weights.
template <class Area>
std::pair<double, Weights> sweep(const Scored& scored, size_t output, const Area& area) {
  double sum = 0;
  Weights above;
  for (const std::vector<Weights>& part : weights_by_score(scored, output)) {
    for (const Weights tied : part) {
      sum += area(above, tied);
      above = {above.positive + tied.positive, above.negative + tied.negative};
    }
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
