// Metrics of class probabilities. Without softmax, each is of the second of two classes.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "metric/scored.h"
#include "simd/elementary.h"

namespace gradwood {

inline double surprise(double probability) {
  constexpr double kLeast = std::numeric_limits<double>::epsilon();
  return -logarithm(probability < kLeast ? kLeast : probability);
}

inline double log_loss(const Scored& scored) {
  if (!scored.is_multiclass())
    return scored.mean(
        [](double y, double p) { return y * surprise(p) + (1 - y) * surprise(1 - p); });
  return row_mean(scored.targets, scored.workers, [&](size_t row) {
    return surprise(scored.responses[static_cast<size_t>(scored.targets.labels[row])][row]);
  });
}

// A tie goes to the earlier class, as it does in prediction.
inline size_t likeliest(const Planes<double>& responses, size_t row) {
  size_t best = 0;
  for (size_t output = 1; output < responses.outputs(); ++output) {
    if (responses[output][row] > responses[best][row]) best = output;
  }
  return best;
}

inline double error_rate(const Scored& scored) {
  if (!scored.is_multiclass())
    return scored.mean([](double y, double p) { return p > 0.5 ? 1 - y : y; });
  return row_mean(scored.targets, scored.workers, [&](size_t row) {
    const auto predicted = static_cast<double>(likeliest(scored.responses, row));
    return predicted == scored.targets.labels[row] ? 0.0 : 1.0;
  });
}

// The shares of the rows that have a class, that are predicted to, and both.
struct Confusion {
  double actual;
  double predicted;
  double hits;

  Confusion of_the_rest() const {
    return {1 - actual, 1 - predicted, 1 - actual - predicted + hits};
  }
};

// For each output's class.
inline std::vector<Confusion> confusions(const Scored& scored) {
  std::vector<size_t> predicted(scored.is_multiclass() ? scored.targets.rows() : 0);
  for (size_t row = 0; row < predicted.size(); ++row)
    predicted[row] = likeliest(scored.responses, row);
  std::vector<Confusion> all;
  for (size_t output = scored.outputs.begin; output < scored.outputs.end; ++output) {
    const auto has = [&, labels = scored.targets.labels_of(output)](size_t row) {
      if (!scored.is_multiclass()) return labels[row];
      return labels[row] == static_cast<double>(output) ? 1.0 : 0.0;
    };
    const auto gets = [&](size_t row) {
      const bool is_predicted =
          scored.is_multiclass() ? predicted[row] == output : scored.responses[output][row] > 0.5;
      return is_predicted ? 1.0 : 0.0;
    };
    const auto mean = [&](const auto& term) {
      return row_mean(scored.targets, scored.workers, term);
    };
    all.push_back({mean(has), mean(gets), mean([&](size_t row) { return has(row) * gets(row); })});
  }
  return all;
}

// With several classes or labels, the mean over those that occur or are predicted.
inline double f1_score(const Scored& scored) {
  double sum = 0;
  double count = 0;
  for (const auto& [actual, predicted, hits] : confusions(scored)) {
    if (actual + predicted == 0) continue;
    sum += 2 * hits / (actual + predicted);
    ++count;
  }
  return sum / std::max(count, 1.0);
}

// The mean recall of the classes that occur.
inline double balanced_accuracy(const Scored& scored) {
  double sum = 0;
  double count = 0;
  const auto add = [&](const Confusion& each) {
    if (each.actual <= 0) return;
    sum += each.hits / each.actual;
    ++count;
  };
  for (const Confusion& each : confusions(scored)) {
    add(each);
    if (!scored.is_multiclass()) add(each.of_the_rest());
  }
  return sum / count;
}

}  // namespace gradwood
