#include "additive/additive_model.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "additive/gathered_rows.h"
#include "additive/penalised_loss.h"
#include "additive/staircase.h"
#include "grow/split_statistics.h"
#include "objective/intercept.h"

namespace gradwood {
namespace {

constexpr size_t kMostCells = size_t{1} << 18U;
constexpr size_t kFewestRows = 4096;
constexpr size_t kMostRows = 16384;
constexpr uint32_t kMostCategories = 64;
constexpr size_t kMostGradients = 80;

// Gains in units of the dispersion: of the fit's last steps, and of a stair for each row.
constexpr double kNegligibleGain = 0.1;
constexpr double kNegligibleStair = 3e-6;

std::vector<FeatureId> free_features(const TrainingTable& table, const TreeParams& params,
                                     size_t outputs) {
  std::vector<FeatureId> features;
  for (FeatureId id = 0; id < table.features(); ++id) {
    const bool is_used =
        params.feature_outputs.empty() || params.feature_outputs[id].size() >= outputs;
    const bool is_monotone = !params.directions.empty() && params.directions[id] != 0;
    if (is_used && !is_monotone && table.bins().cuts()[id].categories <= kMostCategories)
      features.push_back(id);
  }
  return features;
}

// The intercept goes into the tree that has gained most, so that all boosters keep one base.
void add_intercept(double intercept, Span<Tree> trees) {
  const auto gains_less = [](const Tree& a, const Tree& b) {
    return a.nodes[0].gain < b.nodes[0].gain;
  };
  if (trees.empty()) return;
  std::max_element(trees.begin(), trees.end(), gains_less)->for_values([=](double& value) {
    value += intercept;
  });
}

}  // namespace

std::vector<Tree> fit_additive_model(const TrainingTable& table, const Targets& targets,
                                     const Objective& objective, std::vector<double> base,
                                     const TreeParams& params, double penalty,
                                     const Workers& workers) {
  const std::vector<FeatureId> features = free_features(table, params, objective.outputs());
  if (features.empty()) return {};
  check_targets(objective, targets, table.rows());
  if (base.empty()) base = fit_intercept(objective, targets, workers);
  const size_t most = std::clamp(kMostCells / features.size(), kFewestRows, kMostRows);
  const GatheredRows rows(table, targets, features, most, workers);
  const Targets known = rows.targets();
  Workers alone = workers;
  alone.join({});

  const Cuts& cuts = table.bins().cuts();
  std::vector<Basis> bases(features.size());
  alone.for_each(bases.size(), 30 * rows.rows() * bases.size(), [&](size_t i, size_t) {
    bases[i] = basis_of(rows.values(i), known.weights, cuts[features[i]]);
  });
  PenalisedLoss loss(bases, known, objective, base,
                     penalty * std::sqrt(static_cast<double>(bases.size())), alone);
  std::vector<std::vector<double>> first_hess(base.size());
  for (size_t output = 0; output < base.size(); ++output)
    first_hess[output] = loss.sums_by_bin(output, &GradPair::hess);
  const Point coefficients =
      minimise([&](const Point& point) { return loss.gradient_at(point); }, loss.curvatures(),
               kMostGradients, [&] { return kNegligibleGain * loss.dispersion(); });
  loss.gradient_at(coefficients);

  const double dispersion = loss.dispersion();
  const double weight = std::accumulate(known.weights.begin(), known.weights.end(), 0.0);
  const double least_gain = kNegligibleStair * dispersion * weight / rows.share();
  std::vector<Tree> trees;
  for (size_t output = 0; output < base.size(); ++output) {
    const std::vector<double> last_hess = loss.sums_by_bin(output, &GradPair::hess);
    const size_t first_tree = trees.size();
    for (size_t i = 0, place = 0; i < bases.size(); ++i) {
      std::vector<Stair> stairs;
      for (uint32_t bin = 0; bin < bases[i].weights.size(); ++bin, ++place) {
        const double cover = bases[i].weights[bin] / rows.share();
        const double hess = (first_hess[output][place] + last_hess[place]) / 2 / rows.share();
        // A category without rows has no neighbour to join, so it keeps its place.
        if (hess > 0 || bin < cuts[features[i]].categories)
          stairs.push_back({bin, loss.terms(output)[place], cover, hess});
      }
      Tree tree = staircase(std::move(stairs), features[i], cuts[features[i]], params, least_gain);
      tree.output = static_cast<uint32_t>(output);
      discount_chance(tree, dispersion, cuts);
      if (!tree.nodes[0].is_leaf()) trees.push_back(std::move(tree));
    }
    add_intercept(coefficients[output * coefficients.size() / base.size()],
                  {trees.data() + first_tree, trees.size() - first_tree});
  }
  for (Tree& tree : trees) tree.shorten_numbers(false);
  return trees;
}

}  // namespace gradwood
