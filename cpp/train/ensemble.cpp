#include "train/ensemble.h"

#include <algorithm>
#include <utility>

#include "data/row_mean.h"
#include "metric/metric.h"
#include "objective/intercept.h"
#include "predict/predictor.h"
#include "simd/elementary.h"
#include "train/residual_forest.h"

namespace gradwood {
namespace {

constexpr size_t kBlockRows = 256;

}  // namespace

Ensemble::Ensemble(const TrainingTable& table, const Targets& targets, const Objective& objective,
                   const Forest& start, const std::vector<Member>& members, uint64_t seed,
                   Workers workers, const Table* original)
    : workers_(std::move(workers)),
      table_(table),
      objective_(objective),
      targets_(targets),
      balances_totals_(members.at(0).params.balances_totals),
      may_deal_(objective.is_thread_safe() && table.files() == nullptr &&
                workers_.peers().is_alone()),
      members_(members),
      key_(seed) {
  size_t whole = 0;
  for (const Member& member : members) whole += member.weight;
  const auto is_idle = [](const Member& member) { return member.weight == 0; };
  if (whole != kWholeWeight || std::any_of(members.begin(), members.end(), is_idle))
    fail("a mixture's weights must be positive and add up to 1");
  for (const Member& member : members) {
    Forest own = members.size() == 1 ? start : part_of(start, boosters_.size());
    if (!boosters_.empty()) own.base = boosters_[0].forest().base;
    const RandomKey key =
        member.seed_key == 0 ? key_ : key_.with(Purpose::kMember).with(member.seed_key);
    boosters_.emplace_back(table, targets, objective, std::move(own), member.params, key, workers_,
                           original);
    if (start.trees.empty() && !member.first_trees.empty())
      boosters_.back().begin_with(member.first_trees);
  }
}

void Ensemble::count_rows_in(const TrainingTable& served) {
  for (Booster& booster : boosters_) booster.count_rows_in(served);
}

void Ensemble::keep_only(size_t rounds) {
  for (Booster& booster : boosters_) booster.keep_only(rounds);
}

void Ensemble::rescale(const std::vector<size_t>& trees, double factor) {
  if (boosters_.size() > 1) fail("only a single booster's trees can be rescaled");
  boosters_[0].rescale(trees, factor);
}

// Trees that follow rare, large labels are held back by their penalties, while the other rows are
// lowered in full. So the predictions fall short of the labels' total, which one shift of all the
// margins restores. It goes into the round's own trees, so that a model is balanced wherever it
// ends.
void Ensemble::balance_round() {
  std::vector<double> shifts;
  std::vector<double> mixed;
  for (size_t output = 0; output < objective_.outputs(); ++output) {
    mixed.assign(targets_.rows(), 0);
    for (size_t member = 0; member < boosters_.size(); ++member)
      boosters_[member].add_margins(output, weight(member), mixed);
    const auto mean = [&](const auto& term) { return row_mean(targets_, workers_, term); };
    const double* labels = targets_.labels_of(output);
    const double* margins = mixed.data();
    if (objective_.link() == Link::kLog) {
      const double actual = mean([=](size_t row) { return labels[row]; });
      const double expected = mean([=](size_t row) { return exponential(margins[row]); });
      shifts.push_back(actual > 0 ? logarithm(actual / expected) : 0);
    } else {
      shifts.push_back(mean([=](size_t row) { return labels[row] - margins[row]; }));
    }
  }
  workers_.for_each(boosters_.size(), may_deal_ ? SIZE_MAX : 0,
                    [&](size_t member, size_t) { boosters_[member].shift_round(shifts); });
}

std::vector<double> Ensemble::training_margins() const {
  const size_t outputs = objective_.outputs();
  std::vector<double> mixed(targets_.rows() * outputs);
  for (size_t member = 0; member < boosters_.size(); ++member) {
    for (size_t output = 0; output < outputs; ++output) {
      const double* own = boosters_[member].training_margins()[output];
      for (size_t row = 0; row < targets_.rows(); ++row)
        mixed[row * outputs + output] += weight(member) * own[row];
    }
  }
  return mixed;
}

Forest Ensemble::residual_forest(Span<const double> margins, Span<const double> weights,
                                 double step) const {
  if (margins.size() != targets_.rows() * objective_.outputs()) fail("each row needs its margins");
  Targets left = targets_;
  left.offsets = margins;
  left.weights = weights;
  return {std::vector<double>(objective_.outputs()),
          fit_residual_forest(table_, left, objective_, members_[0].params, step,
                              key_.with(Purpose::kResidualForest), workers_)};
}

std::vector<double> Ensemble::margins_of(const Forest& forest, const Table& table) const {
  std::vector<double> by_row(table.rows() * forest.outputs());
  Predictor(forest, table.features())
      .predict(table, {}, forest.trees.size(), Link::kIdentity, workers_, by_row.data());
  return by_row;
}

std::pair<std::vector<double>, std::vector<double>> Ensemble::residual_steps(
    Span<const double> margins, Span<const RowId> left_out) const {
  if (table_.values() == nullptr || watched_.empty())
    fail("that needs a table and a set in memory");
  std::vector<double> weights(targets_.rows());
  for (size_t row = 0; row < weights.size(); ++row) weights[row] = targets_.weight(row);
  for (const RowId row : left_out) weights.at(row) = 0;
  const Forest forest = residual_forest(margins, weights, 1);
  return {margins_of(forest, *table_.values()), margins_of(forest, watched_.back().table)};
}

void Ensemble::add_residual_forest(double step) {
  Forest forest = residual_forest(training_margins(), targets_.weights, step);
  for (Watched& set : watched_) {
    set.of_residual_forest = margins_of(forest, set.table);
    set.margins = {forest.outputs(), set.table.rows()};
    set.responses_after = SIZE_MAX;
  }
  for (Tree& tree : forest.trees) tree.round = static_cast<uint32_t>(boosters_[0].rounds() - 1);
  residual_trees_ = std::move(forest.trees);
}

// A residual forest is no booster's, so it is left out.
Forest Ensemble::part_of(const Forest& whole, size_t member) const {
  Forest part{whole.base, {}};
  for (const Tree& tree : whole.trees) {
    if (tree.member != member) continue;
    Tree& own = part.trees.emplace_back(tree);
    own.for_values([&](double& value) { value /= weight(member); });
    for (Node& node : own.nodes) node.gain /= weight(member);
  }
  // The first round may have more trees.
  const size_t each = members_[member].params.trees_for(whole.outputs());
  const size_t first = part.trees_in(1);
  const auto is_foreign = [&](const Tree& tree) {
    return tree.member >= members_.size() && tree.member != Tree::kOfResidualForest;
  };
  if (std::min(first, each) + (part.trees.size() - first) != whole.rounds() * each ||
      std::any_of(whole.trees.begin(), whole.trees.end(), is_foreign))
    fail("the model to start from is not of this mixture");
  return part;
}

Forest Ensemble::forest(size_t rounds) const {
  Forest whole{boosters_[0].forest().base, {}};
  for (size_t member = 0; member < boosters_.size(); ++member) {
    const Forest& part = boosters_[member].forest();
    for (size_t index = 0, end = part.trees_in(rounds); index < end; ++index) {
      Tree& tree = whole.trees.emplace_back(part.trees[index]);
      if (tree.member != Tree::kOfResidualForest) tree.member = static_cast<uint32_t>(member);
      tree.for_values([&](double& value) { value *= weight(member); });
      for (Node& node : tree.nodes) node.gain *= weight(member);
      if (members_[member].params.has_short_numbers) tree.average_values();
    }
  }
  for (const Tree& tree : residual_trees_) {
    if (tree.round < rounds) whole.trees.push_back(tree);
  }
  std::stable_sort(whole.trees.begin(), whole.trees.end(),
                   [](const Tree& a, const Tree& b) { return a.round < b.round; });
  return whole;
}

size_t Ensemble::leaves() const {
  size_t count = 0;
  for (const Booster& booster : boosters_) count += booster.leaves();
  return count;
}

void Ensemble::watch(const Table& table, const Targets& targets, const Table* original) {
  if (!targets.labels.empty()) check_targets(objective_, targets, table.rows());
  for (Booster& booster : boosters_) booster.watch(table, targets.offsets, original);
  const size_t outputs = objective_.outputs();
  watched_.push_back({table,
                      targets,
                      {outputs, boosters_.size() > 1 ? table.rows() : 0},
                      {outputs, table.rows()}});
}

// Workers take whole boosters, and those that are left without one help the others.
void Ensemble::boost(Span<Ensemble* const> ensembles, Span<const double> rates) {
  std::vector<Booster*> all;
  for (Ensemble* ensemble : ensembles) {
    for (Booster& booster : ensemble->boosters_) all.push_back(&booster);
  }
  if (all.empty() || all.size() != rates.size()) fail("each booster needs one rate");
  const Ensemble& first = *ensembles[0];
  first.workers_.for_each(all.size(), first.may_deal_ ? SIZE_MAX : 0,
                          [&](size_t index, size_t) { all[index]->boost(rates[index]); });
  first.workers_.for_each(ensembles.size(),
                          first.may_deal_ && first.balances_totals_ ? SIZE_MAX : 0,
                          [&](size_t index, size_t) {
                            if (ensembles[index]->balances_totals_)
                              ensembles[index]->balance_round();
                          });
}

const Planes<double>& Ensemble::margins(size_t watched) {
  const std::vector<double>& last = watched_.at(watched).of_residual_forest;
  if (boosters_.size() == 1 && last.empty()) return boosters_[0].margins(watched);
  Planes<double>& mixed = watched_.at(watched).margins;
  workers_.for_blocks(mixed.rows(), kBlockRows, mixed.outputs(), [&](Range rows, size_t) {
    for (size_t output = 0; output < mixed.outputs(); ++output) {
      double* sums = mixed[output];
      std::fill(sums + rows.begin, sums + rows.end, 0);
      for (size_t member = 0; member < boosters_.size(); ++member) {
        const double* own = boosters_[member].margins(watched)[output];
        const double share = weight(member);
        for (size_t row = rows.begin; row < rows.end; ++row) sums[row] += share * own[row];
      }
      for (size_t row = rows.begin; row < rows.end && !last.empty(); ++row)
        sums[row] += last[row * mixed.outputs() + output];
    }
  });
  return mixed;
}

const Planes<double>& Ensemble::responses(size_t watched) {
  Watched& set = watched_.at(watched);
  const size_t rounds = boosters_[0].rounds();
  if (std::exchange(set.responses_after, rounds) != rounds) {
    const Planes<double>& mixed = margins(watched);
    workers_.for_blocks(mixed.rows(), kBlockRows, 5 * mixed.outputs(), [&](Range rows, size_t) {
      respond(objective_.link(), mixed, rows, set.responses, rows.begin);
    });
  }
  return set.responses;
}

double Ensemble::score(size_t watched, const std::string& metric) {
  if (watched_.at(watched).targets.labels.empty()) fail("a set without labels has no score");
  return gradwood::score(metric, objective_, watched_[watched].targets, responses(watched),
                         workers_);
}

}  // namespace gradwood
