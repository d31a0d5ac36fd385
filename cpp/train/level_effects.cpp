#include "train/level_effects.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "core/bits.h"
#include "core/random.h"
#include "data/bin_search.h"
#include "objective/intercept.h"
#include "simd/dispatch.h"
#include "train/additive_fit.h"

namespace gradwood {
namespace {

constexpr uint32_t kFewestToOrder = 4;
constexpr uint32_t kMostToKeep = 32;
constexpr size_t kMostOutputs = 32;
constexpr uint32_t kCovariateBins = 16;
constexpr int kSweeps = 4;
constexpr size_t kFolds = 10;
constexpr size_t kMostCodes = 64;

void find_bins(const Table& table, FeatureId feature, const FeatureCuts& cuts,
               std::vector<uint32_t>& bins) {
  constexpr size_t kBlockRows = 256;
  std::array<double, kBlockRows> values{};
  const BinSearch search(cuts, cuts.value_bins());
  bins.resize(table.rows());
  for (size_t first = 0; first < bins.size(); first += kBlockRows) {
    const Range rows{first, std::min(first + kBlockRows, bins.size())};
    if (!table.is_sparse()) table.read(feature, rows, values.data());
    for (size_t i = 0; table.is_sparse() && i < rows.size(); ++i)
      values[i] = table.value(feature, first + i);
    dispatch([&](auto lanes) { search.find(lanes, values.data(), rows.size(), &bins[first]); });
  }
}

// Thresholds between the levels' values, with no more than kMostCodes codes, of about equal rows.
std::vector<double> cut_levels(const std::vector<double>& values, const std::vector<size_t>& counts,
                               size_t rows) {
  std::vector<size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return values[a] < values[b]; });
  std::vector<double> cuts;
  size_t filled = 0;
  for (size_t i = 0; i + 1 < order.size(); ++i) {
    filled += counts[order[i]];
    const double low = values[order[i]];
    const double high = values[order[i + 1]];
    if (low == high || (values.size() > kMostCodes && filled * kMostCodes < rows)) continue;
    cuts.push_back(std::max(low / 2 + high / 2, std::nextafter(low, high)));
    filled = 0;
  }
  return cuts;
}

std::vector<uint8_t> coded(const std::vector<double>& values, const std::vector<double>& cuts) {
  std::vector<uint8_t> codes(values.size());
  std::transform(values.begin(), values.end(), codes.begin(), [&](double value) {
    return static_cast<uint8_t>(std::upper_bound(cuts.begin(), cuts.end(), value) - cuts.begin());
  });
  return codes;
}

// Four codes to each doubling.
std::vector<uint8_t> coded_counts(const std::vector<size_t>& counts) {
  std::vector<double> sizes(counts.size());
  std::transform(counts.begin(), counts.end(), sizes.begin(), [](size_t count) {
    return static_cast<double>(
        bit_cast<uint64_t>(static_cast<double>(std::max<size_t>(count, 1))) >> 50U);
  });
  std::vector<double> cuts = sizes;
  std::sort(cuts.begin(), cuts.end());
  cuts.erase(std::unique(cuts.begin(), cuts.end()), cuts.end());
  return coded(sizes, {cuts.begin() + 1, cuts.end()});
}

class EffectFitter {
 public:
  EffectFitter(const Table& table, Span<const uint32_t> levels, Span<const FeatureId> wanted,
               const Targets& targets, const Workers& workers)
      : table_(table),
        wanted_(wanted),
        workers_(workers),
        levels_(levels.size()),
        counts_(levels.size()) {
    const std::vector<FeatureSurvey> surveys = survey(table, workers);
    cuts_ = choose_cuts(Sample(table, targets.weights), table.rows(), surveys, levels,
                        kCovariateBins, workers);
    for (const FeatureId id : wanted) {
      levels_[id] = read_levels(table, id, levels[id]);
      counts_[id].resize(levels[id] + 1);
      for (const uint32_t level : levels_[id]) ++counts_[id][level];
      if (levels[id] > kMostToKeep) replaced_.push_back(id);
    }
    for (FeatureId id = 0; id < levels.size(); ++id) {
      if (levels_[id].empty() && surveys[id].nonzeros * kCovariateBins >= table.rows())
        in_turn_.push_back(id);
    }
    in_turn_.insert(in_turn_.end(), wanted.begin(), wanted.end());
  }

  void add_counts(std::vector<StandIn>& all) const {
    for (const FeatureId id : replaced_) all.push_back({id, id, coded_counts(counts_[id]), {}});
  }

  void add_effects(Span<const GradPair> gradients, Span<const uint8_t> folds,
                   std::vector<StandIn>& all) const {
    AdditiveFit fit(gradients);
    std::vector<Factor> factors(cuts_.size());
    std::vector<uint32_t> bins;
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      for (const FeatureId id : in_turn_) {
        if (levels_[id].empty()) find_bins(table_, id, cuts_[id], bins);
        factors[id].levels = levels_[id].empty() ? bins : levels_[id];
        factors[id].effects.resize(cuts_[id].value_bins() + 1);
        fit.update(factors[id], true);
        workers_.poll();
      }
    }
    const std::vector<std::vector<double>> unseen = out_of_fold(fit, factors, folds);
    for (const FeatureId id : wanted_) {
      const std::vector<double> cuts = cut_levels(factors[id].effects, counts_[id], table_.rows());
      if (!cuts.empty())
        all.push_back({id, 0, coded(factors[id].effects, cuts), coded(unseen[id], cuts)});
    }
  }

 private:
  // For each replaced feature, each row's effect by the other folds.
  std::vector<std::vector<double>> out_of_fold(AdditiveFit whole,
                                               const std::vector<Factor>& factors,
                                               Span<const uint8_t> folds) const {
    std::vector<std::vector<double>> of_rows(factors.size());
    std::vector<Factor> blank;
    for (const FeatureId id : replaced_) {
      whole.forget(blank.emplace_back(factors[id]));
      of_rows[id].resize(folds.size());
    }
    workers_.for_each(blank.empty() ? 0 : kFolds, 100 * folds.size(), [&](size_t fold, size_t) {
      AdditiveFit fit = whole;
      std::vector<Factor> own = blank;
      for (size_t row = 0; row < folds.size(); ++row) {
        if (folds[row] == fold) fit.leave_out(row);
      }
      for (int sweep = 0; sweep < (own.size() > 1 ? kSweeps : 1); ++sweep) {
        for (Factor& factor : own) fit.update(factor, false);
      }
      for (size_t row = 0; row < folds.size(); ++row) {
        for (size_t i = 0; folds[row] == fold && i < own.size(); ++i)
          of_rows[replaced_[i]][row] = own[i].effects[own[i].levels[row]];
      }
    });
    return of_rows;
  }

  const Table& table_;
  Span<const FeatureId> wanted_;
  const Workers& workers_;
  Cuts cuts_;
  std::vector<std::vector<uint32_t>> levels_;  // of each wanted feature and row
  std::vector<std::vector<size_t>> counts_;    // of each wanted feature and level
  std::vector<FeatureId> replaced_;
  std::vector<FeatureId> in_turn_;
};

}  // namespace

std::vector<uint32_t> read_levels(const Table& table, FeatureId feature, uint32_t levels) {
  std::vector<uint32_t> bins;
  find_bins(table, feature, {{}, levels}, bins);
  return bins;
}

std::vector<StandIn> fit_stand_ins(const Table& table, Span<const uint32_t> levels,
                                   const Targets& targets, const Objective& objective,
                                   Span<const uint32_t> groups, uint64_t seed,
                                   const Workers& workers) {
  const size_t outputs = objective.outputs();
  std::vector<FeatureId> wanted;
  for (FeatureId id = 0; id < levels.size() && outputs <= kMostOutputs; ++id) {
    if (levels[id] > kMostToKeep || (levels[id] >= kFewestToOrder && outputs == 1))
      wanted.push_back(id);
  }
  if (wanted.empty()) return {};
  check_targets(objective, targets, table.rows());
  Gradients gradients(outputs, table.rows());
  objective.differentiate(
      targets,
      starting_margins(fit_intercept(objective, targets, workers), table.rows(), targets.offsets),
      workers, gradients);
  std::vector<uint8_t> folds(table.rows());
  const RandomKey key = RandomKey(seed).with(Purpose::kEffectFolds);
  for (size_t row = 0; row < folds.size(); ++row)
    folds[row] = static_cast<uint8_t>(key.with(groups.empty() ? row : groups[row]).below(kFolds));

  const EffectFitter fitter(table, levels, wanted, targets, workers);
  std::vector<StandIn> all;
  for (size_t output = 0; output < outputs; ++output) {
    if (gradients[output].summary.is_finite())
      fitter.add_effects(gradients[output].pairs, folds, all);
  }
  for (size_t i = 0; i < all.size(); ++i) all[i].place = static_cast<FeatureId>(levels.size() + i);
  fitter.add_counts(all);
  return all;
}

}  // namespace gradwood
