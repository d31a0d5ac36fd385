#include "train/random_forest.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "bagging/bag_learner.h"
#include "grow/constraints.h"
#include "grow/split_statistics.h"
#include "objective/intercept.h"
#include "objective/pointwise.h"
#include "objective/robust.h"
#include "train/class_shares.h"
#include "train/out_of_bag_gain.h"

namespace gradwood {
namespace {

struct Cancelled {};

// For two classes. If they tie, they share the vote.
void round_to_votes(Tree& tree) {
  for (Node& node : tree.nodes) node.value = node.value == 0.5 ? 0.5 : std::round(node.value);
}

// A tree that learns its rows by heart gains half of their squared deviations.
double variance_explained(const Tree& tree, size_t rows) {
  double gains = 0;
  for (const Node& node : tree.nodes) gains += node.is_leaf() ? 0 : node.gain;
  return 2 * gains / static_cast<double>(rows);
}

}  // namespace

// One worker's scratch space.
struct RandomForest::Grower {
  Grower(size_t rows, std::function<void()> poll)
      : alone(1, std::move(poll)), gradients(1, rows), weights(rows) {}

  Workers alone;
  Gradients gradients;
  std::vector<double> weights;  // times the draws
  Marks sampled;
  size_t column = SIZE_MAX;  // that the learner is for
  std::unique_ptr<Learner> learner;
};

RandomForest::RandomForest(const TrainingTable& table, const Targets& targets, TreeParams tree,
                           ForestParams params, Workers workers)
    : workers_(std::move(workers)),
      steady_workers_(workers_.count()),
      table_(table),
      targets_(targets),
      tree_params_(std::move(tree)),
      params_(std::move(params)),
      growers_(workers_.count()),
      left_out_counts_(targets.rows()) {
  if (table.values() == nullptr) fail("a random forest needs its table in memory");
  LossSettings settings;
  settings.columns = targets.columns;
  check_targets(Pointwise<SquaredError>(settings), targets, table.bins().rows());
  if (params_.classes > 2 && !tree_params_.has_fixed_bins())
    fail(
        "a forest of more than two classes needs tree_method='hist'; for finer cuts raise max_bin");
  if (tree_params_.has_fixed_bins()) {
    identical_.emplace(table.bins(), targets);
    binaries_.emplace(table.bins());
  }
  if (params_.classes > 2) identical_->sort_by(targets.labels);
  // Residuals are taken from the median, which no outlier can move away from the ordinary rows.
  sums_.base = params_.classes == 0
                   ? fit_intercept(Pointwise<AbsoluteError>(settings), targets, workers_)
                   : std::vector<double>(params_.classes > 2 ? params_.classes : targets.columns);
  left_out_sums_ = {sums_.outputs(), targets.rows()};
  std::fill_n(left_out_sums_[0], sums_.outputs() * left_out_sums_.stride(), 0);
}

RandomForest::~RandomForest() = default;

// A tree that draws no row takes them all.
void RandomForest::sample(RandomKey round, Grower& grower) const {
  const size_t rows = targets_.rows();
  Marks& draws = grower.sampled;
  draws.assign(rows, 1);
  if (params_.bootstraps) {
    draw_rows(rows, tree_params_.subsample, round, draws);
  } else {
    sample_rows(rows, tree_params_.subsample, round, grower.alone, draws);
  }
  for (size_t row = 0; !params_.class_chances.empty() && row < rows; ++row) {
    const double chance = params_.class_chances[static_cast<size_t>(targets_.labels[row])];
    if (!round.with(Purpose::kClassRows).with(row).chance(chance)) draws[row] = 0;
  }
  for (size_t row = 0; row < params_.originals.size(); ++row)
    draws[row] = draws[params_.originals[row]];
  if (std::all_of(draws.begin(), draws.end(), [](uint8_t count) { return count == 0; }))
    draws.assign(rows, 1);
  for (size_t row = 0; row < rows; ++row) {
    grower.weights[row] = targets_.weight(row) * draws[row];
    draws[row] = std::min<uint8_t>(draws[row], 1);
  }
}

RandomForest::Grown RandomForest::grow_tree(size_t round, size_t column, size_t worker) {
  const size_t rows = targets_.rows();
  if (!growers_[worker]) {
    growers_[worker] = std::make_unique<Grower>(rows, [this, worker] {
      if (worker > 0 && is_cancelled_)
        throw Cancelled();  // NOLINT(bugprone-std-exception-baseclass)
      if (worker == 0) workers_.poll();
    });
  }
  Grower& grower = *growers_[worker];
  const Span<const double> labels(targets_.labels_of(column), rows);
  if (std::exchange(grower.column, column) != column) {
    if (tree_params_.has_fixed_bins()) {
      grower.learner = std::make_unique<BagLearner>(table_.bins(), *identical_, *binaries_, labels,
                                                    params_.classes, leaves_rows_out(),
                                                    tree_params_, grower.alone);
    } else {
      grower.learner = std::make_unique<TreeLearner>(table_, tree_params_, grower.alone);
    }
  }

  const RandomKey key = RandomKey(params_.seed).with(round);
  sample(key, grower);
  // Several classes have no one gradient, so each row gets none.
  const auto derivatives = [&](double label) {
    return SquaredError::derivatives(params_.classes > 2 ? 0 : label, sums_.base[column]);
  };
  std::transform(labels.begin(), labels.end(), grower.gradients.pairs(0), derivatives);
  grower.gradients.finish(grower.weights, grower.alone);

  Grown grown{grower.learner->fit(grower.gradients[0], grower.sampled, key.with(column)), {}};
  Tree& tree = grown.tree;
  tree.round = static_cast<uint32_t>(round);
  tree.output = static_cast<uint32_t>(column);
  hold_monotone(tree, tree_params_.directions);
  if (params_.classes == 2 && params_.votes) round_to_votes(tree);
  if (params_.classes > 2) {
    set_class_shares(tree, params_.classes, params_.votes, grower.learner->leaves(), labels,
                     grower.weights);
  }
  const NodeId* leaves = grower.learner->leaves();
  if (leaves_rows_out()) {
    measure_gains_out_of_bag(tree, targets_, params_.classes, leaves, grower.weights);
  } else {
    discount_chance(tree, variance_explained(tree, rows), table_.bins().cuts());
  }
  if (!params_.scores_left_out) return grown;
  grown.left_out.resize(
      1 + static_cast<size_t>(std::count(grower.sampled.begin(), grower.sampled.end(), 0)));
  size_t count = 0;
  for (RowId row = 0; row < rows; count += 1U - grower.sampled[row++])
    grown.left_out[count] = {row, leaves[row]};
  grown.left_out.pop_back();
  return grown;
}

void RandomForest::add_rounds(size_t count) {
  const size_t first = rounds();
  std::vector<Grown> batch(count * targets_.columns);
  workers_.for_each(
      batch.size(), 200 * batch.size() * targets_.rows(), [&](size_t index, size_t worker) {
        const size_t round = index % count;
        const size_t column = index / count;
        try {
          batch[round * targets_.columns + column] = grow_tree(first + round, column, worker);
        } catch (const Cancelled&) {  // NOLINT(bugprone-empty-catch): the cause is on its way
        } catch (...) {
          is_cancelled_ = true;
          throw;
        }
      });
  add_left_out(batch);
  for (Grown& grown : batch) sums_.trees.push_back(std::move(grown.tree));
}

void RandomForest::add_left_out(Span<const Grown> batch) {
  constexpr size_t kBlockRows = 8192;
  constexpr ptrdiff_t kAhead = 16;
  steady_workers_.for_blocks(
      targets_.rows(), kBlockRows, 2 * batch.size(), [&](Range rows, size_t) {
        for (const auto& [tree, left_out] : batch) {
          const std::pair<RowId, NodeId> first(static_cast<RowId>(rows.begin), 0);
          auto next = std::lower_bound(left_out.begin(), left_out.end(), first);
          for (; next != left_out.end() && next->first < rows.end; ++next) {
            const auto [row, leaf] = *next;
            const NodeId later = next[std::min(kAhead, left_out.end() - next - 1)].second;
            prefetch(&tree.nodes[later].value);
            prefetch(&tree.nodes[later].value_row);
            left_out_counts_[row] += tree.output == 0 ? 1 : 0;
            sums_.add_leaf(tree, leaf, row, left_out_sums_);
          }
        }
      });
}

Forest RandomForest::mean(size_t count, bool is_last) {
  Forest forest{sums_.base, is_last ? std::move(sums_.trees) : sums_.trees};
  forest.trees.resize(forest.trees_in(count));
  forest.scale(std::vector<double>(forest.outputs(), 1 / static_cast<double>(count)),
               steady_workers_);
  return forest;
}

Planes<double> RandomForest::out_of_bag() const {
  Planes<double> means(sums_.outputs(), targets_.rows());
  for (size_t output = 0; output < means.outputs(); ++output) {
    for (size_t row = 0; row < means.rows(); ++row)
      means[output][row] = sums_.base[output] + left_out_sums_[output][row] / left_out_counts_[row];
  }
  return means;
}

}  // namespace gradwood
