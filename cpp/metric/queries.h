// Metrics of the order within each query, where a query weighs the mean of its rows. Tied rows
// share their ranks, so the order of the table cannot flatter a model. A query with no relevant row
// scores 0.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "metric/scored.h"
#include "objective/ranking.h"

namespace gradwood {

template <class Score>
double over_queries(const Scored& scored, const Score& score) {
  const Targets& targets = scored.targets;
  check_grades(targets, "eval_metric", scored.name);
  const Runs& queries = targets.runs;
  std::vector<double> scores(queries.size());
  scored.workers.for_blocks(
      queries.size(), 32, 50 * targets.rows() / queries.size(), [&](Range block, size_t) {
        std::vector<Ranked> ranked;
        for (size_t query = block.begin; query < block.end; ++query) {
          rank_query(queries[query], scored.responses[0], targets.labels.data(), ranked);
          scores[query] = score(ranked);
        }
      });
  std::vector<double> weights(queries.size());
  for (size_t query = 0; query < queries.size(); ++query) {
    for (const RowId row : queries[query]) weights[query] += targets.weight(row);
    weights[query] /= static_cast<double>(queries[query].size());
  }
  Targets of_queries;
  of_queries.labels = scores;
  of_queries.weights = weights;
  return row_mean(of_queries, scored.workers, [&](size_t query) { return scores[query]; });
}

// Calls visit(ranks, shown) for each run of tied rows that begins within the depth, as `shown` do.
template <class Visit>
void for_ties(Span<const Ranked> ranked, size_t depth, const Visit& visit) {
  for (size_t first = 0, end = 0; first < std::min(depth, ranked.size()); first = end) {
    do {
      ++end;
    } while (end < ranked.size() && ranked[end].score == ranked[first].score);
    visit(Range{first, end}, Range{first, std::min(end, depth)});
  }
}

inline double count_relevant(Span<const Ranked> ranked) {
  return static_cast<double>(
      std::count_if(ranked.begin(), ranked.end(), [](const Ranked& row) { return row.gain > 0; }));
}

// The gains 2^grade − 1, each divided by log₂(1 + its rank), over the best that any order gives.
inline double normalised_gain(const Scored& scored) {
  const std::vector<double> discounts = rank_discounts(scored.targets.runs);
  return over_queries(scored, [&](Span<const Ranked> ranked) {
    double sum = 0;
    for_ties(ranked, scored.depth, [&](Range tied, Range shown) {
      double gain = 0;
      for (const Ranked& row : ranked.slice(tied.begin, tied.size())) gain += row.gain;
      sum += gain / static_cast<double>(tied.size()) *
             std::accumulate(discounts.data() + shown.begin, discounts.data() + shown.end, 0.0);
    });
    return sum > 0 ? sum / ideal_gain(ranked, discounts, scored.depth) : 0;
  });
}

// Average precision, where a grade above 0 is relevant.
inline double mean_average_precision(const Scored& scored) {
  return over_queries(scored, [&](Span<const Ranked> ranked) {
    double sum = 0;
    double found = 0;
    for_ties(ranked, scored.depth, [&](Range tied, Range shown) {
      const double relevant = count_relevant(ranked.slice(tied.begin, tied.size())) *
                              static_cast<double>(shown.size()) / static_cast<double>(tied.size());
      found += relevant;
      sum += relevant * found / static_cast<double>(shown.end);
    });
    return sum > 0 ? sum / std::min(count_relevant(ranked), static_cast<double>(scored.depth)) : 0;
  });
}

}  // namespace gradwood
