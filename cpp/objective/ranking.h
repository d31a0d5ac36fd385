// Losses on the order of each query's rows. Both add up ln(1 + exp(worse − better)) over pairs of
// rows with different grades, and differ in which pairs they take and what each weighs.
#pragma once

#include <vector>

#include "objective/objective.h"

namespace gradwood {

// One query's rows, from the highest score down. Ties stay in the order of the rows.
struct Ranked {
  double score;
  double gain;  // 2^grade − 1
  RowId row;
};
void rank_query(Span<const RowId> rows, const double* scores, const double* grades,
                std::vector<Ranked>& ranked);

// 1 / log₂(2 + rank), for enough ranks for any of the queries.
std::vector<double> rank_discounts(const Runs& queries);

// The discounted gain of the best order of the first `depth` ranks.
double ideal_gain(Span<const Ranked> ranked, Span<const double> discounts, size_t depth);

void check_grades(const Targets& targets, const char* user, const char* name);

class RankingObjective : public Objective {
 public:
  using Objective::Objective;

  Link link() const override { return Link::kIdentity; }
  std::string metric() const override { return "ndcg"; }
  bool is_relative() const override { return true; }
};

// A pair weighs what swapping it would do to the query's NDCG (Burges 2010).
class LambdaRank final : public RankingObjective {
 public:
  static constexpr const char* kName = "lambdarank";

  using RankingObjective::RankingObjective;

  void check(const Targets& targets) const override { check_grades(targets, "objective", kName); }
  void differentiate(const Targets& targets, const Planes<double>& margins, const Workers& workers,
                     Gradients& gradients) const override;
};

// A pair weighs 1 over the number of pairs that each of its rows is in.
class Pairwise final : public RankingObjective {
 public:
  static constexpr const char* kName = "pairwise";

  using RankingObjective::RankingObjective;

  void check(const Targets& targets) const override { check_grades(targets, "objective", kName); }
  void differentiate(const Targets& targets, const Planes<double>& margins, const Workers& workers,
                     Gradients& gradients) const override;
};

}  // namespace gradwood
