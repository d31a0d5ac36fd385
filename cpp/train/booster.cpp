#include "train/booster.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <optional>
#include <utility>

#include "data/row_mean.h"
#include "grow/constraints.h"
#include "grow/leaf_values.h"
#include "grow/split_statistics.h"
#include "objective/intercept.h"
#include "predict/predictor.h"
#include "train/vector_leaves.h"

namespace gradwood {
namespace {

constexpr size_t kBlockRows = 4096;

[[noreturn]] void diverged(size_t round, const char* what) {
  fail("training failed in round ", round + 1, ": ", what, " is NaN or infinite; lower ",
       "learning_rate, raise reg_lambda, or check the objective and the size of the labels");
}

void check_gradients(const GradientSummary& summary, size_t round) {
  if (!summary.is_finite()) diverged(round, "a gradient or hessian");
  if (summary.lowest_hess() < 0) {
    fail("the objective gave a hessian of ", summary.lowest_hess(), " in round ", round + 1,
         ", but none may be negative; clip them to a small positive number");
  }
  if (summary.hess.largest() < 1e-300) {
    fail("the objective gave only hessians of zero in round ", round + 1,
         "; for a loss without curvature, return ones");
  }
}

}  // namespace

Booster::Scratch::Scratch(const Booster& booster)
    : learner(booster.table_, booster.params_, booster.workers_) {
  if (booster.served_ != nullptr) learner.count_rows_in(*booster.served_);
}

Booster::Booster(const TrainingTable& table, const Targets& targets, const Objective& objective,
                 Forest start, const TreeParams& params, RandomKey key, Workers workers,
                 const Table* original)
    : workers_(std::move(workers)),
      table_(table),
      targets_(targets),
      objective_(objective),
      params_(params),
      key_(key),
      forest_(std::move(start)),
      rounds_(forest_.rounds()),
      keeps_gradients_(table.files() == nullptr || !objective.is_row_by_row() ||
                       params.parallel_trees > 1 || !workers_.peers().is_alone()),
      gradients_(objective_.outputs(), keeps_gradients_ ? table.rows() : 0),
      sketch_(1, params.has_vector_leaves() ? table.rows() : 0) {
  check_targets(objective_, targets, table.rows());
  if (params.has_vector_leaves() && (objective.outputs() == 1 || objective.fits_residuals() ||
                                     params.balances_totals || !params.directions.empty())) {
    fail("trees with vector leaves need several outputs and a loss with curvature, and take no ",
         "monotone_constraints or balance_totals; leave mixture unset");
  }
  if (forest_.base.empty()) forest_.base = fit_intercept(objective_, targets, workers_);
  if (forest_.outputs() != objective_.outputs()) {
    fail("the objective has ", objective_.outputs(), " outputs, but training was to start from ",
         forest_.outputs());
  }
  for (const double base : forest_.base) {
    if (!std::isfinite(base)) diverged(0, "the starting prediction");
  }
  if (!targets.weights.empty())
    total_weight_ = row_sum(table.rows(), targets.weights, workers_, [](size_t) { return 1.0; });
  margins_ = margins_of(
      forest_, table.rows(),
      [&](const auto& visit) {
        original == nullptr ? table.visit_values(visit) : visit(*original);
      },
      targets.offsets);
}

void Booster::begin_with(std::vector<Tree> trees) {
  forest_.trees = std::move(trees);
  margins_ = margins_of(
      forest_, table_.rows(), [&](const auto& visit) { table_.visit_values(visit); },
      targets_.offsets);
}

Planes<double> Booster::margins_of(const Forest& forest, size_t rows, const Batches& batches,
                                   Span<const double> offsets) const {
  if (forest.trees.empty()) return starting_margins(forest.base, rows, offsets);
  const size_t outputs = forest.outputs();
  std::optional<Predictor> predictor;
  Planes<double> margins(outputs, rows);
  size_t first = 0;
  batches([&](const Table& batch) {
    if (batch.rows() > rows - first) fail("the batches have more rows than before");
    Buffer<double> by_row(batch.rows() * outputs);
    if (!predictor) predictor.emplace(forest, batch.features());
    predictor->predict(batch,
                       offsets.empty() ? offsets : offsets.slice(first * outputs, by_row.size()),
                       forest.trees.size(), Link::kIdentity, workers_, by_row.data());
    for (size_t i = 0; i < by_row.size(); ++i)
      margins[i % outputs][first + i / outputs] = by_row[i];
    first += batch.rows();
  });
  return margins;
}

void Booster::watch(const Table& table, Span<const double> offsets, const Table* original) {
  const auto whole = [&](const auto& visit) { visit(original == nullptr ? table : *original); };
  watched_.push_back(
      {table, {table, table_.bins(), workers_}, margins_of(forest_, table.rows(), whole, offsets)});
}

void Booster::rescale(Span<const size_t> trees, double factor) {
  Forest part{std::vector<double>(forest_.outputs()), {}};
  for (const size_t index : trees) {
    part.trees.push_back(forest_.trees.at(index));
    forest_.trees[index].for_values([=](double& value) { value *= factor; });
  }
  const auto change = [&](Planes<double>& margins, const Batches& batches) {
    const Planes<double> own = margins_of(part, margins.rows(), batches, {});
    for (size_t output = 0; output < margins.outputs(); ++output) {
      for (size_t row = 0; row < margins.rows(); ++row)
        margins[output][row] += (factor - 1) * own[output][row];
    }
  };
  change(margins_, [&](const auto& visit) { table_.visit_values(visit); });
  for (Watched& set : watched_) change(set.margins, [&](const auto& visit) { visit(set.values); });
}

void Booster::add_to_margins(const Tree& tree, const NodeId* leaves,
                             Planes<double>& margins) const {
  const Range outputs = forest_.outputs_of(tree);
  const size_t nodes = tree.nodes.size();
  std::vector<double> values(outputs.size() * nodes);
  for (NodeId id = 0; id < nodes; ++id) {
    for (size_t i = 0; i < outputs.size(); ++i)
      values[i * nodes + id] = forest_.value(tree, id, outputs.begin + i);
  }
  workers_.for_blocks(margins.rows(), kBlockRows, outputs.size(), [&](Range rows, size_t) {
    for (size_t i = 0; i < outputs.size(); ++i) {
      double* margin = margins[outputs.begin + i];
      const double* value = &values[i * nodes];
      for (size_t row = rows.begin; row < rows.end; ++row) margin[row] += value[leaves[row]];
    }
  });
}

std::vector<GradientColumn> Booster::differentiate() {
  if (!keeps_gradients_) {
    return {transient_gradients(targets_.rows(), targets_.weights, workers_,
                                [this](Range rows, GradPair* out) {
                                  objective_.derive(targets_, 0, margins_[0], rows, out);
                                })};
  }
  objective_.differentiate(targets_, margins_, workers_, gradients_);
  std::vector<GradientColumn> columns(forest_.outputs());
  for (size_t output = 0; output < columns.size(); ++output) columns[output] = gradients_[output];
  return columns;
}

Marks Booster::features_of(size_t output) const {
  Marks usable;
  for (const Range users : params_.feature_outputs) {
    const size_t distance = (output + forest_.outputs() - users.begin) % forest_.outputs();
    usable.push_back((params_.has_vector_leaves() ? 0 : distance) < users.size() ? 1 : 0);
  }
  return usable;
}

Tree Booster::fit_tree(TreeLearner& learner, const GradientColumn& gradients, size_t output,
                       RandomKey key) {
  const GradientSummary& summary = gradients.summary;
  check_gradients(summary, rounds_);
  learner.use_only(features_of(output));
  Tree tree = learner.fit(gradients, sampled_, key.with(output));
  tree.output = static_cast<uint32_t>(output);
  tree.round = static_cast<uint32_t>(rounds_);
  const bool is_explained = rounds_ < kept_rounds_ && !params_.explains_as_xgboost;
  if (is_explained) {
    const double dispersion = dispersion_of(gradients, params_.subsample, tree, workers_);
    discount_chance(tree, dispersion, table_.bins().cuts());
  }
  if (objective_.fits_residuals()) {
    fit_leaves_to_residuals(tree, objective_, targets_, margins_[output], learner.leaves(),
                            sampled_, params_, workers_);
  }
  smooth(tree, summary);
  hold_monotone(tree, params_.directions);
  for (const Node& node : tree.nodes) {
    if (!std::isfinite(node.cover)) diverged(tree.round, "a leaf value");
  }
  const bool has_counts =
      targets_.weights.empty() && summary.has_constant_hess() && summary.lowest_hess() == 1;
  if (is_explained && !has_counts && !objective_.fits_residuals()) {
    weigh_nodes(tree, {learner.leaves(), targets_.rows()}, sampled_, targets_.weights,
                total_weight_, workers_);
  }
  return tree;
}

void Booster::smooth(Tree& tree, const GradientSummary& summary) const {
  const double rows = params_.subsample * static_cast<double>(summary.rows);
  if (params_.smoothing > 0) smooth_values(tree, params_.smoothing * tree.nodes[0].cover / rows);
}

Tree Booster::fit_vector_tree(TreeLearner& learner, Span<const GradientColumn> gradients,
                              RandomKey key) {
  for (const GradientColumn& each : gradients) check_gradients(each.summary, rounds_);
  project(gradients, key.with(Purpose::kSketch), workers_, sketch_);
  const Tree shape = fit_tree(learner, sketch_[0], 0, key);
  Tree tree = shape;
  give_vector_leaves(tree, gradients.size());
  // With peers, the outputs must take their turns in order.
  const size_t cost = workers_.peers().is_alone() ? targets_.rows() * gradients.size() : 0;
  workers_.for_each(gradients.size(), cost, [&](size_t output, size_t) {
    Tree own = shape;
    fit_leaves(own, gradients[output], learner.leaves(), sampled_, params_, workers_);
    smooth(own, gradients[output].summary);
    for (NodeId id = 0; id < tree.nodes.size(); ++id) {
      const size_t first = tree.nodes[id].value_row * gradients.size();
      if (own.nodes[id].is_leaf()) tree.all_values[first + output] = own.nodes[id].value;
    }
  });
  return tree;
}

void Booster::apply(Tree& tree, const NodeId* leaves, Scratch& scratch) {
  tree.for_values([&](double value) {
    if (!std::isfinite(value)) diverged(tree.round, "a leaf value");
  });
  // Rounding the values would unbalance the totals again.
  if (params_.has_short_numbers) tree.shorten_numbers(params_.balances_totals);
  add_to_margins(tree, leaves, margins_);
  for (size_t index = 0; index < watched_.size(); ++index) {
    Watched& set = watched_[index];
    if (index == scratch.watched.size())
      scratch.watched.emplace_back(set.values, set.bins, workers_);
    if (scratch.watched_leaves.size() < set.bins.rows())
      scratch.watched_leaves = Buffer<NodeId>(set.bins.rows());
    scratch.watched[index].find_leaves(tree, scratch.watched_leaves.data());
    add_to_margins(tree, scratch.watched_leaves.data(), set.margins);
  }
}

// Workers take whole trees of a small table, where the scratch space for each is small too.
void Booster::fit_outputs(Span<const GradientColumn> gradients, RandomKey key, double learning_rate,
                          Tree* trees) {
  constexpr size_t kMostRows = size_t{1} << 18U;
  constexpr size_t kMostBins = size_t{1} << 14U;
  const bool is_small =
      table_.rows() <= kMostRows && table_.bins().layout().histogram_bins <= kMostBins;
  const bool is_dealt = is_small && table_.files() == nullptr && workers_.peers().is_alone();
  const auto fit = [&](size_t output, Scratch& scratch) {
    TreeLearner& learner = scratch.learner;
    Tree tree = params_.has_vector_leaves() ? fit_vector_tree(learner, gradients, key)
                                            : fit_tree(learner, gradients[output], output, key);
    tree.for_values([=](double& value) { value *= learning_rate; });
    const NodeId* leaves = learner.leaves();
    if (params_.balances_totals) {
      waiting_[output] = {std::move(tree), {leaves, leaves + targets_.rows()}};
    } else {
      apply(trees[output] = std::move(tree), leaves, scratch);
    }
  };
  const size_t count = params_.has_vector_leaves() ? 1 : gradients.size();
  workers_.for_each(count, is_dealt ? 50 * count * table_.rows() : 0, [&](size_t output, size_t) {
    scratch_.lend([&](Scratch& scratch) { fit(output, scratch); }, *this);
  });
}

// A tree's gain is that of a whole step, though it takes only a part, and later trees find the rest
// again. The trees that it began with took whole steps, so theirs are raised to match.
void Booster::match_first_gains(double learning_rate) {
  const double factor = params_.subsample / std::max(learning_rate * (2 - learning_rate), 1e-3);
  for (Tree& tree : forest_.trees) {
    for (Node& node : tree.nodes) node.gain *= factor;
    tree.shorten_numbers(false);
  }
}

void Booster::boost(double learning_rate) {
  if (rounds_ == 0) match_first_gains(learning_rate);
  const RandomKey of_round = key_.with(rounds_);
  const size_t turns = std::max(params_.vector_trees, params_.parallel_trees);
  const size_t each = params_.has_vector_leaves() ? 1 : forest_.outputs();
  std::vector<Tree> trees(turns * each);
  std::vector<GradientColumn> gradients;
  waiting_.resize(params_.balances_totals ? each : 0);
  for (size_t turn = 0; turn < turns; ++turn) {
    if (turn == 0 || params_.has_vector_leaves()) gradients = differentiate();
    const RandomKey key = turn == 0 ? of_round : of_round.with(Purpose::kParallelTree).with(turn);
    sample_rows(targets_.rows(), params_.subsample, key, workers_, sampled_);
    fit_outputs(gradients, key, learning_rate, &trees[turn * each]);
  }
  if (!params_.balances_totals) end_round(std::move(trees));
}

void Booster::add_margins(size_t output, double share, Span<double> sums) const {
  const Waiting& waiting = waiting_.at(output);
  workers_.for_blocks(sums.size(), kBlockRows, 1, [&](Range rows, size_t) {
    for (size_t row = rows.begin; row < rows.end; ++row)
      sums[row] += share * (margins_[output][row] + waiting.tree.nodes[waiting.leaves[row]].value);
  });
}

void Booster::shift_round(Span<const double> shifts) {
  std::vector<Tree> trees;
  for (Waiting& each : waiting_) {
    Tree& tree = trees.emplace_back(std::move(each.tree));
    for (Node& node : tree.nodes) node.value += shifts[tree.output];
    scratch_.lend([&](Scratch& scratch) { apply(tree, each.leaves.data(), scratch); }, *this);
  }
  end_round(std::move(trees));
}

void Booster::end_round(std::vector<Tree> trees) {
  for (const Tree& tree : trees) leaves_ += tree.nodes.size() / 2 + 1;
  if (rounds_++ >= kept_rounds_) return;
  std::stable_sort(trees.begin(), trees.end(),
                   [](const Tree& a, const Tree& b) { return a.output < b.output; });
  std::move(trees.begin(), trees.end(), std::back_inserter(forest_.trees));
}

}  // namespace gradwood
