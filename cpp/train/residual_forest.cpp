#include "train/residual_forest.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "additive/gathered_rows.h"
#include "objective/intercept.h"
#include "train/random_tree.h"
#include "train/vector_leaves.h"

namespace gradwood {
namespace {

constexpr size_t kTrees = 32;
constexpr size_t kMostRows = 16384;
constexpr size_t kMostCells = size_t{1} << 23U;
constexpr double kDamping = 0.15;  // added to a class's hessian, for each unit of weight

std::vector<FeatureId> used_features(const TrainingTable& table, const TreeParams& params) {
  std::vector<FeatureId> features;
  for (FeatureId id = 0; id < table.features(); ++id) {
    const bool is_used = params.feature_outputs.empty() || params.feature_outputs[id].size() > 0;
    if (is_used && table.bins().layout().features[id].can_split()) features.push_back(id);
  }
  return features;
}

BinnedColumn binned(FeatureId feature, const FeatureCuts& cuts, Span<const double> values) {
  BinnedColumn column{feature, &cuts, std::vector<uint32_t>(values.size())};
  std::transform(values.begin(), values.end(), column.bins.begin(), [&](double value) {
    if (std::isnan(value)) return cuts.value_bins();
    return cuts.is_categorical() ? static_cast<uint32_t>(value) : cuts.bin_of(value);
  });
  return column;
}

// Their hessians are damped, so that a confident mistake takes a step of bounded length.
class Residuals {
 public:
  Residuals(const Targets& targets, const Objective& objective, const Workers& workers)
      : weights_(targets.weights), pairs_(objective.outputs(), targets.rows()) {
    for (RowId row = 0; row < targets.rows(); ++row) {
      if (weights_[row] > 0) rows_.push_back(row);
    }
    const std::vector<double> no_base(outputs());
    Gradients gradients(outputs(), targets.rows());
    objective.differentiate(targets, starting_margins(no_base, targets.rows(), targets.offsets),
                            workers, gradients);
    const double damping = objective.link() == Link::kIdentity ? 0 : kDamping;
    for (size_t output = 0; output < outputs(); ++output) {
      const GradientColumn column = gradients[output];
      largest_ = std::max(largest_, column.summary.grad.largest());
      for (const RowId row : rows_) {
        const GradPair pair = column.pairs[row];
        pairs_[output][row] = {pair.grad, pair.hess + damping * weights_[row]};
      }
    }
  }

  const std::vector<RowId>& rows() const { return rows_; }  // that have weight

  // What a leaf of its own would gain for each row, in units of the mean.
  std::vector<double> losses() const {
    std::vector<double> losses(pairs_.rows());
    for (size_t output = 0; output < outputs(); ++output) {
      for (const RowId row : rows_) {
        const auto [grad, hess] = pairs_[output][row];
        losses[row] += grad / largest_ * (grad / largest_) / hess;
      }
    }
    const double total = std::accumulate(losses.begin(), losses.end(), 1e-300);
    for (double& loss : losses) loss = loss / total * static_cast<double>(rows_.size());
    return losses;
  }

  // Gives each leaf that share of its Newton step, and its rows' weight times `rows_for_each`.
  void fill_leaves(RandomTree& grown, double share, double rows_for_each) const {
    Tree& tree = grown.tree;
    if (outputs() > 1) give_vector_leaves(tree, outputs());
    for (NodeId id = 0; id < tree.nodes.size(); ++id) {
      Node& node = tree.nodes[id];
      if (!node.is_leaf()) continue;
      for (const RowId row : grown.rows_of(id)) node.cover += rows_for_each * weights_[row];
      double* values = outputs() > 1 ? &tree.all_values[node.value_row * outputs()] : &node.value;
      for (size_t output = 0; output < outputs(); ++output)
        values[output] = share * newton_step(output, grown.rows_of(id));
    }
  }

 private:
  size_t outputs() const { return pairs_.outputs(); }

  double newton_step(size_t output, Span<const RowId> rows) const {
    GradPair sum;
    for (const RowId row : rows)
      sum = {sum.grad + pairs_[output][row].grad, sum.hess + pairs_[output][row].hess};
    return -sum.grad / sum.hess;
  }

  Span<const double> weights_;
  Planes<GradPair> pairs_;
  std::vector<RowId> rows_;
  double largest_ = 1e-300;  // of the gradients
};

}  // namespace

std::vector<Tree> fit_residual_forest(const TrainingTable& table, const Targets& targets,
                                      const Objective& objective, const TreeParams& params,
                                      double step, RandomKey key, const Workers& workers) {
  const std::vector<FeatureId> features = used_features(table, params);
  if (features.empty()) return {};
  const size_t most = std::clamp<size_t>(kMostCells / features.size(), 1, kMostRows);
  const GatheredRows gathered(table, targets, features, most, workers);
  Workers alone = workers;
  alone.join({});
  const Residuals residuals(gathered.targets(), objective, alone);
  if (residuals.rows().empty()) return {};

  std::vector<BinnedColumn> columns(features.size());
  alone.for_each(columns.size(), 20 * gathered.rows() * columns.size(), [&](size_t i, size_t) {
    columns[i] = binned(features[i], table.bins().cuts()[features[i]], gathered.values(i));
  });
  const std::vector<double> losses = residuals.losses();
  std::vector<Tree> trees(kTrees);
  alone.for_each(kTrees, 200 * kTrees * gathered.rows(), [&](size_t index, size_t) {
    RandomTree grown = grow_random_tree(columns, residuals.rows(), losses, key.with(index));
    residuals.fill_leaves(grown, step / kTrees, 1 / gathered.share());
    Tree& tree = trees[index] = std::move(grown.tree);
    tree.member = Tree::kOfResidualForest;
    tree.shorten_numbers(params.balances_totals);
    tree.average_values();
  });
  return trees;
}

}  // namespace gradwood
