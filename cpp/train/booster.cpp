#include "train/booster.h"

#include <cmath>
#include <iterator>
#include <utility>

#include "grow/constraints.h"
#include "grow/leaf_values.h"
#include "metric/metric.h"
#include "objective/intercept.h"
#include "predict/predictor.h"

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

Booster::Watched::Watched(const Table& table, const BinnedTable& training,
                          const Targets& all_targets, Planes<double> start, const Workers& workers)
    : bins(table, training, workers),
      targets(all_targets),
      rows(table, bins, workers),
      leaves(table.rows()),
      margins(std::move(start)),
      responses(margins.outputs(), margins.rows()) {}

Booster::Booster(const TrainingTable& table, const Targets& targets, const Objective& objective,
                 Forest start, const TreeParams& params, uint64_t seed, Workers workers)
    : workers_(std::move(workers)),
      bins_(table.bins()),
      targets_(targets),
      objective_(objective),
      params_(params),
      key_(seed),
      forest_(std::move(start)),
      gradients_(objective_.outputs(), bins_.rows()),
      learner_(table, params, workers_) {
  check_targets(objective_, targets, bins_.rows());
  if (forest_.base.empty()) forest_.base = fit_intercept(objective_, targets, workers_);
  if (forest_.outputs() != objective_.outputs()) {
    fail("the objective has ", objective_.outputs(), " outputs, but training was to start from ",
         forest_.outputs());
  }
  for (const double base : forest_.base) {
    if (!std::isfinite(base)) diverged(0, "the starting prediction");
  }
  margins_ = margins_so_far(table.values(), targets);
}

Planes<double> Booster::margins_so_far(const Table& table, const Targets& targets) const {
  if (forest_.trees.empty()) return starting_margins(forest_.base, targets);
  const size_t outputs = forest_.outputs();
  Buffer<double> by_row(table.rows() * outputs);
  Predictor(forest_, table.features())
      .predict(table, targets.offsets, forest_.trees.size(), Link::kIdentity, workers_,
               by_row.data());
  Planes<double> margins(outputs, table.rows());
  for (size_t i = 0; i < by_row.size(); ++i) margins[i % outputs][i / outputs] = by_row[i];
  return margins;
}

void Booster::watch(const Table& table, const Targets& targets) {
  check_targets(objective_, targets, table.rows());
  watched_.emplace_back(table, bins_, targets, margins_so_far(table, targets), workers_);
}

void Booster::add_to_margins(const Tree& tree, const NodeId* leaves,
                             Planes<double>& margins) const {
  std::vector<double> values;
  values.reserve(tree.nodes.size());
  for (const Node& node : tree.nodes) values.push_back(node.value);
  workers_.for_blocks(margins.rows(), kBlockRows, 1, [&](Range rows, size_t) {
    double* margin = margins[tree.output];
    const double* value = values.data();
    for (size_t row = rows.begin; row < rows.end; ++row) margin[row] += value[leaves[row]];
  });
}

void Booster::boost(double learning_rate) {
  const size_t round = forest_.rounds();
  const RandomKey key = key_.with(round);
  objective_.differentiate(targets_, margins_, workers_, gradients_);
  sample_rows(bins_.rows(), params_.subsample, key, workers_, sampled_);

  std::vector<Tree> trees;
  for (size_t output = 0; output < forest_.outputs(); ++output) {
    check_gradients(gradients_[output].summary, round);
    Tree& tree = trees.emplace_back(learner_.fit(gradients_[output], sampled_, key.with(output)));
    tree.output = static_cast<uint32_t>(output);
    tree.round = static_cast<uint32_t>(round);
    if (objective_.fits_residuals()) {
      fit_leaves_to_residuals(tree, objective_, targets_, margins_[output], learner_.leaves(),
                              sampled_, params_, workers_);
    }
    hold_monotone(tree, params_.directions);
    for (Node& node : tree.nodes) {
      node.value *= learning_rate;
      if (!std::isfinite(node.value) || !std::isfinite(node.cover)) diverged(round, "a leaf value");
    }
    add_to_margins(tree, learner_.leaves(), margins_);
    for (Watched& set : watched_) {
      set.rows.reset();
      set.rows.descend(tree);
      set.rows.label_rows(tree, {}, set.leaves.data());
      add_to_margins(tree, set.leaves.data(), set.margins);
      set.has_responses = false;
    }
  }
  std::move(trees.begin(), trees.end(), std::back_inserter(forest_.trees));
}

const Planes<double>& Booster::responses(size_t watched) {
  Watched& set = watched_.at(watched);
  if (objective_.link() == Link::kIdentity) return set.margins;
  if (!std::exchange(set.has_responses, true)) {
    workers_.for_blocks(set.margins.rows(), kBlockRows / 4, forest_.outputs(),
                        [&](Range rows, size_t) {
                          respond(objective_.link(), set.margins, rows, set.responses, rows.begin);
                        });
  }
  return set.responses;
}

double Booster::score(size_t watched, const std::string& metric) {
  return gradwood::score(metric, objective_, watched_.at(watched).targets, responses(watched),
                         workers_);
}

}  // namespace gradwood
