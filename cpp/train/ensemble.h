// Boosters that each fit the same rows by themselves, and whose weighted mean is one forest. Each
// of its rounds has a round of every booster. A single booster is the simplest case.
//
// Weights are whole 32nds and the boosters' numbers are short, so that weighting loses nothing and
// a forest can be taken apart again to go on training.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <utility>
#include <vector>

#include "model/short_numbers.h"
#include "train/booster.h"

namespace gradwood {

class Ensemble {
 public:
  static constexpr unsigned kWholeWeight = 1U << kMemberWeightBits;

  struct Member {
    TreeParams params;
    unsigned weight;                // they add up to kWholeWeight
    uint64_t seed_key;              // for its own randomness; 0 for none
    std::vector<Tree> first_trees;  // to begin with, where `start` has none
  };

  // As for a Booster. With several members, `start` must have no trees but theirs.
  Ensemble(const TrainingTable& table, const Targets& targets, const Objective& objective,
           const Forest& start, const std::vector<Member>& members, uint64_t seed, Workers workers,
           const Table* original);

  // Adds a validation set. Without labels, it has margins but no scores. A process that has none
  // of a set's rows gives any one row, with a weight of 0.
  void watch(const Table& table, const Targets& targets, const Table* original);

  // As for a Booster.
  void count_rows_in(const TrainingTable& served);
  void keep_only(size_t rounds);
  void rescale(const std::vector<size_t>& trees, double factor);  // if it has only one

  // Adds a round to each ensemble, with a rate for each member of each in turn.
  static void boost(Span<Ensemble* const> ensembles, Span<const double> rates);

  // Ends the last round with a residual forest, which takes that share of a whole step.
  void add_residual_forest(double step);

  // What a whole step would add to the margins of the training rows and of the last set, if the
  // former had these margins and the forest were fitted without some of them. All are by row.
  std::pair<std::vector<double>, std::vector<double>> residual_steps(
      Span<const double> margins, Span<const RowId> left_out) const;
  std::vector<double> training_margins() const;

  const Planes<double>& margins(size_t watched);
  const Planes<double>& responses(size_t watched);
  double score(size_t watched, const std::string& metric);

  Forest forest(size_t rounds) const;
  size_t leaves() const;  // of all the trees that it has grown

 private:
  struct Watched {
    const Table& table;
    Targets targets;
    Planes<double> margins;
    Planes<double> responses;
    size_t responses_after = SIZE_MAX;         // so many rounds
    std::vector<double> of_residual_forest{};  // by row
  };

  double weight(size_t member) const { return members_[member].weight / double{kWholeWeight}; }
  Forest part_of(const Forest& whole, size_t member) const;
  void balance_round();
  Forest residual_forest(Span<const double> margins, Span<const double> weights, double step) const;
  std::vector<double> margins_of(const Forest& forest, const Table& table) const;

  const Workers workers_;
  const TrainingTable& table_;
  const Objective& objective_;
  const Targets targets_;
  const bool balances_totals_;
  const bool may_deal_;  // whole boosters among the workers
  const std::vector<Member> members_;
  const RandomKey key_;
  std::vector<Tree> residual_trees_;
  std::deque<Booster> boosters_;
  std::deque<Watched> watched_;
};

}  // namespace gradwood
