#include "objective/ranking.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>

#include "simd/dispatch.h"
#include "simd/elementary.h"

namespace gradwood {
namespace {

constexpr double kLn2 = kLn2High + kLn2Low;
constexpr size_t kTopRanks = 32;  // one row of each of LambdaRank's pairs is among these
constexpr size_t kQueriesAtOnce = 16;

// A tree often moves both rows of a pair alike, and then meets none of their curvature. Line
// searches along trees put the best step at 1.2 to 1.3 times the one that counts it all.
constexpr double kMovedApart = 0.8;

// One query by rank, an array for each field so that a row's pairs vectorise.
struct Lambdas {
  std::vector<double> scores, gains, grads, hessians;
  std::vector<double> pulls, curvatures;  // of one row's pairs

  void load(Span<const Ranked> ranked) {
    for (auto* field : {&scores, &gains, &grads, &hessians, &pulls, &curvatures})
      field->assign(ranked.size(), 0);
    for (size_t rank = 0; rank < ranked.size(); ++rank) {
      scores[rank] = ranked[rank].score;
      gains[rank] = ranked[rank].gain;
    }
  }
};

// The pairs of one rank with all those after it. Close scores are cheap to swap, and so weigh more.
void weigh_pairs(const Lambdas& query, size_t top, const double* discounts, double per_gain,
                 double* __restrict pulls, double* __restrict curvatures) {
  const double* scores = query.scores.data();
  const double* gains = query.gains.data();
  const double softness = query.scores.front() == query.scores.back() ? 1 : 0.01;
  for (size_t rank = top + 1, end = query.scores.size(); rank < end; ++rank) {
    const double lead = scores[top] - scores[rank];
    const double change = (gains[top] - gains[rank]) * per_gain *
                          (discounts[top] - discounts[rank]) / (softness + lead);
    const double doubt = sigmoid(change > 0 ? -lead : lead);
    pulls[rank] = change * doubt;
    curvatures[rank] = std::abs(change) * doubt * (1 - doubt);
  }
}

// Returns the size of all the pulls.
double add_lambdas(Lambdas& query, const double* discounts, double per_gain) {
  double total = 0;
  const size_t count = query.scores.size();
  for (size_t top = 0; top < std::min(count, kTopRanks); ++top) {
    dispatch([&](auto) {
      weigh_pairs(query, top, discounts, per_gain, query.pulls.data(), query.curvatures.data());
    });
    GradPair sum;
    for (size_t rank = top + 1; rank < count; ++rank) {
      sum = {sum.grad + query.pulls[rank], sum.hess + query.curvatures[rank]};
      total += 2 * std::abs(query.pulls[rank]);
      query.grads[rank] += query.pulls[rank];
      query.hessians[rank] += query.curvatures[rank];
    }
    query.grads[top] -= sum.grad;
    query.hessians[top] += sum.hess;
  }
  return total;
}

// Calls visit(a, b, weight) for pairs of positions in a query: all of them, or in a long query
// those at some evenly spread distances.
template <class Visit>
void for_pairs(size_t count, const Visit& visit) {
  constexpr size_t kMostDistances = 64;
  const size_t distances = std::min(count / 2, kMostDistances);
  const auto weight = 1 / static_cast<double>(std::min(count - 1, 2 * distances));
  for (size_t index = 1; index <= distances; ++index) {
    const size_t distance = index * (count / 2) / distances;
    const size_t firsts = 2 * distance == count ? distance : count;
    for (size_t a = 0; a < firsts; ++a)
      visit(a, a + distance < count ? a + distance : a + distance - count, weight);
  }
}

size_t cost_per_query(const Targets& targets) { return 200 * targets.rows() / targets.runs.size(); }

}  // namespace

void rank_query(Span<const RowId> rows, const double* scores, const double* grades,
                std::vector<Ranked>& ranked) {
  ranked.clear();
  for (const RowId row : rows) {
    const double whole = std::floor(grades[row]);
    const double power =
        std::ldexp(exponential((grades[row] - whole) * kLn2), static_cast<int>(whole));
    ranked.push_back({scores[row], power - 1, row});
  }
  std::sort(ranked.begin(), ranked.end(), [](const Ranked& a, const Ranked& b) {
    return a.score != b.score ? a.score > b.score : a.row < b.row;
  });
}

std::vector<double> rank_discounts(const Runs& queries) {
  std::vector<double> discounts;
  for (size_t query = 0; query < queries.size(); ++query) {
    while (discounts.size() < queries[query].size())
      discounts.push_back(kLn2 / logarithm(static_cast<double>(discounts.size() + 2)));
  }
  return discounts;
}

double ideal_gain(Span<const Ranked> ranked, Span<const double> discounts, size_t depth) {
  std::vector<double> gains(ranked.size());
  for (size_t rank = 0; rank < gains.size(); ++rank) gains[rank] = ranked[rank].gain;
  std::sort(gains.begin(), gains.end(), std::greater<>());
  double sum = 0;
  for (size_t rank = 0; rank < std::min(depth, gains.size()); ++rank)
    sum += gains[rank] * discounts[rank];
  return sum;
}

void check_grades(const Targets& targets, const char* user, const char* name) {
  if (targets.runs.size() == 0 || targets.columns != 1)
    fail(user, " '", name, "' needs one grade and one query id a row; pass the ids as group=");
  check_labels(targets, 0, user, name, "that are grades from 0 to 900",
               [](double grade) { return grade >= 0 && grade <= 900; });
}

void LambdaRank::differentiate(const Targets& targets, const Planes<double>& margins,
                               const Workers& workers, Gradients& gradients) const {
  const Runs& queries = targets.runs;
  const std::vector<double> discounts = rank_discounts(queries);
  GradPair* pairs = gradients.pairs(0);
  workers.for_blocks(
      queries.size(), kQueriesAtOnce, cost_per_query(targets), [&](Range block, size_t) {
        std::vector<Ranked> ranked;
        Lambdas lambdas;
        for (size_t query = block.begin; query < block.end; ++query) {
          rank_query(queries[query], margins[0], targets.labels.data(), ranked);
          lambdas.load(ranked);
          const double ideal = ideal_gain(ranked, discounts, kTopRanks);
          const double total = ideal > 0 ? add_lambdas(lambdas, discounts.data(), 1 / ideal) : 0;
          // A query with many wrong pairs counts for more, but only by the logarithm.
          const double scale = total > 1e-9 ? logarithm(1 + total) / (kLn2 * total) : 1 / kLn2;
          for (size_t rank = 0; rank < ranked.size(); ++rank)
            pairs[ranked[rank].row] = {scale * lambdas.grads[rank],
                                       floored_hess(scale * lambdas.hessians[rank])};
        }
      });
  gradients.finish(targets.weights, workers);
}

void Pairwise::differentiate(const Targets& targets, const Planes<double>& margins,
                             const Workers& workers, Gradients& gradients) const {
  const Runs& queries = targets.runs;
  const double* scores = margins[0];
  GradPair* pairs = gradients.pairs(0);
  workers.for_blocks(
      queries.size(), kQueriesAtOnce, cost_per_query(targets), [&](Range block, size_t) {
        for (size_t query = block.begin; query < block.end; ++query) {
          const Span<const RowId> rows = queries[query];
          for (const RowId row : rows) pairs[row] = {0, floored_hess(0)};
          for_pairs(rows.size(), [&](size_t a, size_t b, double weight) {
            RowId better = rows[a];
            RowId worse = rows[b];
            if (targets.labels[better] == targets.labels[worse]) return;
            if (targets.labels[better] < targets.labels[worse]) std::swap(better, worse);
            const double doubt = sigmoid(scores[worse] - scores[better]);
            const GradPair pull{weight * doubt, kMovedApart * weight * doubt * (1 - doubt)};
            pairs[better] = {pairs[better].grad - pull.grad, pairs[better].hess + pull.hess};
            pairs[worse] = {pairs[worse].grad + pull.grad, pairs[worse].hess + pull.hess};
          });
        }
      });
  gradients.finish(targets.weights, workers);
}

}  // namespace gradwood
