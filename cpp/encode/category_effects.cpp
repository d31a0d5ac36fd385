#include "encode/category_effects.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "binning/bin_search.h"
#include "core/bits.h"
#include "encode/additive_fit.h"
#include "objective/intercept.h"
#include "simd/dispatch.h"

namespace gradwood {
namespace {

constexpr uint32_t kFewestToOrder = 4;
constexpr uint32_t kMostToKeep = 32;
constexpr size_t kMostSharing = 4;  // of the outputs, one output's effects
constexpr uint32_t kCovariateBins = 16;
constexpr int kSweeps = 4;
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

// Thresholds between the categories' values: up to kMostCodes codes of about equal rows, and a few
// more where that would put far different values together.
std::vector<double> cut_categories(const std::vector<double>& values,
                                   const std::vector<size_t>& counts, size_t rows) {
  std::vector<size_t> order(values.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return values[a] < values[b]; });
  std::vector<double> cuts;
  constexpr double kWideCodes = 24;
  const double widest = (values[order.back()] - values[order[0]]) / kWideCodes;
  double first = values[order[0]];  // in the code at hand
  size_t filled = 0;
  for (size_t i = 0; i + 1 < order.size(); ++i) {
    filled += counts[order[i]];
    const double low = values[order[i]];
    const double high = values[order[i + 1]];
    const bool has_room = filled * kMostCodes < rows && high - first <= widest;
    if (low == high || (values.size() > kMostCodes && has_room)) continue;
    cuts.push_back(std::max(low / 2 + high / 2, std::nextafter(low, high)));
    first = high;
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

// Whether the categories' counts differ by more than equally likely categories would give.
bool are_uneven(const std::vector<size_t>& counts) {
  double sum = 0;
  double squares = 0;
  double categories = 0;
  for (size_t category = 0; category + 1 < counts.size(); ++category) {
    const auto count = static_cast<double>(counts[category]);
    sum += count;
    squares += count * count;
    categories += std::min(count, 1.0);
  }
  return counts.back() > 0 || squares / sum - sum / categories > 1.5;
}

struct Candidate {
  EncodedColumn column;
  double evidence;
};

// Effects that are noise give the trees something to overfit. A column keeps those for all the
// outputs if they stand out together, and otherwise any that stands out alone.
std::vector<EncodedColumn> significant(std::vector<Candidate> candidates, size_t features,
                                       size_t outputs) {
  std::vector<double> pooled(features);
  for (const auto& [column, evidence] : candidates)
    pooled[column.source] += evidence / std::sqrt(static_cast<double>(outputs));
  std::vector<EncodedColumn> kept;
  for (auto& [column, evidence] : candidates) {
    const auto [lowest, highest] =
        std::minmax_element(column.of_category.begin(), column.of_category.end());
    if (*lowest < *highest && (pooled[column.source] > 2 || evidence > 4))
      kept.push_back(std::move(column));
  }
  return kept;
}

class EffectFitter {
 public:
  EffectFitter(const Table& table, Span<const uint32_t> categories, Span<const FeatureId> wanted,
               const Targets& targets, const Workers& workers)
      : table_(table),
        wanted_(wanted),
        workers_(workers),
        categories_(categories.size()),
        counts_(categories.size()) {
    const std::vector<ColumnStats> stats = column_stats(table, workers);
    cuts_ = choose_cuts(Sample(table, targets.weights), table.rows(), stats, categories,
                        kCovariateBins, workers);
    for (const FeatureId id : wanted) {
      categories_[id] = read_categories(table, id, categories[id]);
      counts_[id].resize(categories[id] + 1);
      for (const uint32_t category : categories_[id]) ++counts_[id][category];
      if (categories[id] > kMostToKeep) replaced_.push_back(id);
    }
    for (FeatureId id = 0; id < categories.size(); ++id) {
      if (categories_[id].empty() && stats[id].nonzeros * kCovariateBins >= table.rows())
        in_turn_.push_back(id);
    }
    in_turn_.insert(in_turn_.end(), wanted.begin(), wanted.end());
  }

  void add_counts(size_t outputs, std::vector<EncodedColumn>& all) const {
    for (const FeatureId id : replaced_) {
      all.push_back({id, id, {0, outputs}, coded_counts(counts_[id]), {}});
      if (!are_uneven(counts_[id])) all.back().of_category.assign(counts_[id].size(), 0);
    }
  }

  void add_effects(Span<const GradPair> gradients, Span<const uint8_t> folds, Range users,
                   std::vector<Candidate>& all) const {
    AdditiveFit fit(gradients);
    std::vector<Factor> factors(cuts_.size());
    std::vector<uint32_t> bins;
    for (int sweep = 0; sweep < kSweeps; ++sweep) {
      for (const FeatureId id : in_turn_) {
        if (categories_[id].empty()) find_bins(table_, id, cuts_[id], bins);
        factors[id].categories = categories_[id].empty() ? bins : categories_[id];
        factors[id].effects.resize(cuts_[id].value_bins() + 1);
        fit.update(factors[id], true);
        workers_.poll();
      }
    }
    const std::vector<std::vector<double>> unseen = out_of_fold(fit, factors, folds);
    for (const FeatureId id : wanted_) {
      const std::vector<double> cuts =
          cut_categories(factors[id].effects, counts_[id], table_.rows());
      all.push_back({{id, 0, users, coded(factors[id].effects, cuts), coded(unseen[id], cuts)},
                     factors[id].evidence});
    }
  }

 private:
  // For each replaced feature, each fold's effects in turn, as the other folds estimate them.
  std::vector<std::vector<double>> out_of_fold(AdditiveFit whole,
                                               const std::vector<Factor>& factors,
                                               Span<const uint8_t> folds) const {
    std::vector<std::vector<double>> of_folds(factors.size());
    std::vector<Factor> blank;
    for (const FeatureId id : replaced_) {
      whole.forget(blank.emplace_back(factors[id]));
      of_folds[id].resize(kEncodingFolds * factors[id].effects.size());
    }
    workers_.for_each(blank.empty() ? 0 : kEncodingFolds, 100 * folds.size(),
                      [&](size_t fold, size_t) {
                        AdditiveFit fit = whole;
                        std::vector<Factor> own = blank;
                        for (size_t row = 0; row < folds.size(); ++row) {
                          if (folds[row] == fold) fit.leave_out(row);
                        }
                        for (int sweep = 0; sweep < (own.size() > 1 ? kSweeps : 1); ++sweep) {
                          for (Factor& factor : own) fit.update(factor, false);
                        }
                        for (size_t i = 0; i < own.size(); ++i) {
                          const std::vector<double>& effects = own[i].effects;
                          std::copy(effects.begin(), effects.end(),
                                    &of_folds[replaced_[i]][fold * effects.size()]);
                        }
                      });
    return of_folds;
  }

  const Table& table_;
  Span<const FeatureId> wanted_;
  const Workers& workers_;
  Cuts cuts_;
  std::vector<std::vector<uint32_t>> categories_;  // of each wanted feature and row
  std::vector<std::vector<size_t>> counts_;        // of each wanted feature and category
  std::vector<FeatureId> replaced_;
  std::vector<FeatureId> in_turn_;
};

}  // namespace

std::vector<uint32_t> read_categories(const Table& table, FeatureId feature, uint32_t categories) {
  std::vector<uint32_t> bins;
  find_bins(table, feature, {{}, categories}, bins);
  return bins;
}

std::vector<EncodedColumn> fit_encoded_columns(const Table& table, Span<const uint32_t> categories,
                                               const Targets& targets, const Objective& objective,
                                               Span<const uint8_t> folds, const Workers& workers) {
  const size_t outputs = objective.outputs();
  std::vector<FeatureId> wanted;
  for (FeatureId id = 0; id < categories.size(); ++id) {
    if (categories[id] > kMostToKeep || (categories[id] >= kFewestToOrder && outputs == 1))
      wanted.push_back(id);
  }
  if (wanted.empty()) return {};
  check_targets(objective, targets, table.rows());
  Gradients gradients(outputs, table.rows());
  objective.differentiate(
      targets,
      starting_margins(fit_intercept(objective, targets, workers), table.rows(), targets.offsets),
      workers, gradients);

  const EffectFitter fitter(table, categories, wanted, targets, workers);
  std::vector<Candidate> candidates;
  for (size_t output = 0; output < outputs; ++output) {
    if (gradients[output].summary.is_finite())
      fitter.add_effects(gradients[output].pairs, folds, {output, output + kMostSharing},
                         candidates);
  }
  std::vector<EncodedColumn> all = significant(std::move(candidates), categories.size(), outputs);
  for (size_t i = 0; i < all.size(); ++i)
    all[i].place = static_cast<FeatureId>(categories.size() + i);
  fitter.add_counts(outputs, all);
  return all;
}

}  // namespace gradwood
